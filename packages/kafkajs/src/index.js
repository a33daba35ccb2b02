// dd-trace replaces what a file of this name exports with a subclass of it.
module.exports = require('../dist/lib/index.js').Kafka;
