# From the project's root, after ./mvnw package -Dnative on Linux:
#   docker build -f src/main/docker/Dockerfile -t sluice:0.4.0 .
# The executable needs zlib, and a glibc no older than the one that it was built on.
FROM debian:13-slim
COPY --chmod=0555 target/sluice-runner /usr/local/bin/sluice
USER 10001:10001
EXPOSE 8080 8000
ENTRYPOINT ["sluice"]
