#!/usr/bin/env bash
# Builds bin/agent and bin/client from Debian's packages, with no module registry.
# With "install", it installs those packages instead.
set -euo pipefail
cd "$(dirname "$0")"

if [[ ${1-} == install ]]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive exec apt-get install -qq --no-install-recommends \
        golang-go protoc-gen-go protoc-gen-go-grpc golang-google-grpc-dev \
        golang-github-golang-protobuf-1-5-dev golang-opentelemetry-otel-dev
fi

buf generate
root=$(mktemp -d)
trap 'rm -r "$root"' EXIT
mkdir -p "$root/src/example.com/agency"
cp -R agent client gen mesh "$root/src/example.com/agency"
export GO111MODULE=off CGO_ENABLED=0 GOPATH="$root:/usr/share/gocode"
go build -o bin/ example.com/agency/agent example.com/agency/client
