#!/bin/sh
# Runs an installed Maven 3.8 or later, else the one in .mvn/wrapper, which it downloads once.
set -eu

if command -v mvn >/dev/null 2>&1 &&
  mvn --batch-mode --version 2>/dev/null | grep -Eq 'Apache Maven (3\.([89]|[1-9][0-9])|[4-9])\.'; then
  exec mvn "$@"
fi

setting() { sed -n "s/^$1=//p" "$(dirname "$0")/.mvn/wrapper/maven-wrapper.properties"; }
url=$(setting distributionUrl)
home=${MAVEN_USER_HOME:-$HOME/.m2}/wrapper/dists/$(basename "$url" -bin.tar.gz)

if [ ! -x "$home/bin/mvn" ]; then
  echo "Downloading $url" >&2
  mkdir -p "$(dirname "$home")"
  work=$(mktemp -d "$home.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  if command -v curl >/dev/null 2>&1; then
    curl -fsSL -o "$work/maven.tar.gz" "$url"
  else
    wget -q -O "$work/maven.tar.gz" "$url"
  fi
  sum=$({ sha256sum "$work/maven.tar.gz" 2>/dev/null || shasum -a 256 "$work/maven.tar.gz"; } | cut -d' ' -f1)
  if [ "$sum" != "$(setting distributionSha256Sum)" ]; then
    echo "mvnw: the download does not match its checksum" >&2
    exit 1
  fi
  tar -xzf "$work/maven.tar.gz" -C "$work"
  mv "$work/$(basename "$home")" "$home"
  rm -rf "$work"
fi
exec "$home/bin/mvn" "$@"
