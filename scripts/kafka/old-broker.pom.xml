<!-- An older broker, with ZooKeeper. The launcher sets the two properties, from releases.ts. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>drover</groupId>
  <artifactId>old-broker-jars</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>${kafka.artifact}</artifactId>
      <version>${kafka.version}</version>
    </dependency>
    <!-- Without a logging binding, a broker that fails says nothing. -->
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
