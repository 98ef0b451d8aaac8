FROM docker.io/library/rust:1.95-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends libgdal-dev
WORKDIR /source
COPY . .
RUN scripts/build-deb.sh

FROM docker.io/library/debian:bookworm-slim
COPY --from=build /source/target/floodcast_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/floodcast_*.deb \
    && rm -rf /tmp/*.deb /var/lib/apt/lists/* \
    && install -d -o 10001 /project
USER 10001
WORKDIR /project
ENV FLOODCAST_LOG_FORMAT=json
EXPOSE 8080
ENTRYPOINT ["floodcast"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
