FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /image/bin/hubbub ./cmd/hubbub \
 && install -D -m 0644 -t /image/etc/ssl/certs /etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /image/tmp \
 && install -d /empty

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /empty /data
USER 65532:65532
# A container's loopback is its own, so the hub listens on every interface. That
# rules out local mode: it starts only with a credential, such as HUBBUB_ADMIN_TOKEN.
ENV HUBBUB_DATA=/data HUBBUB_HTTP=:8080 HUBBUB_MQTT=:1883
VOLUME /data
EXPOSE 8080 1883
ENTRYPOINT ["hubbub"]
CMD ["serve"]
