# From the repository's root: docker build -f deploy/Dockerfile -t oneflight .
FROM maven:3.9-eclipse-temurin-17 AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.m2 \
    mvn -q -B -Dmaven.test.skip -pl server -am package \
    && mkdir /opt/oneflight \
    && tar -xzf target/oneflight-*.tar.gz --strip-components=1 -C /opt/oneflight

FROM eclipse-temurin:25-jre
COPY --from=build /opt/oneflight /opt/oneflight
RUN /opt/oneflight/bin/oneflight prepare \
    && install -d -m 700 -o 10001 -g 10001 /var/lib/oneflight
USER 10001:10001
ENV ONEFLIGHT_HOST=0.0.0.0 ONEFLIGHT_DATA_DIR=/var/lib/oneflight
EXPOSE 8080 50051 9464
ENTRYPOINT ["/opt/oneflight/bin/oneflight"]
CMD ["serve"]
