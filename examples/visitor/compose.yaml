# doi-visit on one machine, with Kafka and Elasticsearch. This file has never been run.
#
# Everything that lasts is in S3. Put these into a file .env in this folder:
#   VISITOR_S3_KEY, VISITOR_S3_SECRET, VISITOR_S3_REGION_NAME, VISITOR_S3_BUCKET_NAME
#   VISITOR_MAILTO, your contact address
#
#   docker compose up -d                          # workers, which wait for samples
#   docker compose run --rm -T cli sample file --kafka < dois.txt
#   docker compose --profile sampling up -d       # or sample Crossref and DataCite without end
#   curl localhost:8080/artifact

x-visitor: &visitor
  build:
    context: ../..
    dockerfile: examples/visitor/Dockerfile
  init: true  # reaps Chromium's processes
  environment:
    GLOBAL_KAFKA_BOOTSTRAP_SERVERS: kafka:9092
    VISITOR_S3_KEY: ${VISITOR_S3_KEY:?set it in .env}
    VISITOR_S3_SECRET: ${VISITOR_S3_SECRET:?set it in .env}
    VISITOR_S3_REGION_NAME: ${VISITOR_S3_REGION_NAME:?set it in .env}
    VISITOR_S3_BUCKET_NAME: ${VISITOR_S3_BUCKET_NAME:?set it in .env}
    VISITOR_S3_ENDPOINT: ${VISITOR_S3_ENDPOINT:-}
    VISITOR_MAILTO: ${VISITOR_MAILTO:-}
    VISITOR_ELASTICSEARCH_URL: http://elasticsearch:9200
    VISITOR_PORT: "8080"
  depends_on:
    topics:
      condition: service_completed_successfully

x-worker: &worker
  <<: *visitor
  restart: unless-stopped

services:
  kafka:
    image: apache/kafka:3.9.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"  # such a topic would have one partition
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server localhost:9092 --list
      interval: 15s
      retries: 20

  elasticsearch:
    image: elasticsearch:8.17.0
    restart: unless-stopped
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms512m -Xmx512m
    ports: ["127.0.0.1:9200:9200"]
    healthcheck:
      test: curl --fail --silent localhost:9200/_cluster/health
      interval: 15s
      retries: 20

  topics:
    <<: *visitor
    command: topics
    depends_on:
      kafka:
        condition: service_healthy

  cli:
    <<: *visitor
    profiles: [cli]

  sample-crossref:
    <<: *worker
    command: sample crossref --kafka
    profiles: [sampling]

  sample-datacite:
    <<: *worker
    command: sample datacite --kafka
    profiles: [sampling]

  observation:
    <<: *worker
    # Docker's default seccomp profile does not allow Chromium's sandbox.
    command: observe --kafka --no-sandbox
    deploy:
      replicas: 3

  extraction:
    <<: *worker
    command: extract --kafka

  aggregation:
    <<: *worker
    command: aggregate --kafka --every 3600 --output /dev/null

  index:
    <<: *worker
    command: index --kafka
    depends_on:
      topics:
        condition: service_completed_successfully
      elasticsearch:
        condition: service_healthy

  api:
    <<: *worker
    command: serve --kafka --host 0.0.0.0
    ports: ["127.0.0.1:8080:8080"]
