const Kafka = require('./src/index.js');

module.exports = { ...require('./dist/lib/index.js'), Kafka };
