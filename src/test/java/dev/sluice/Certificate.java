package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;

/** The paths of a self-signed certificate and its key, in PEM. */
public record Certificate(String certificate, String key) {
    public static Certificate forLocalhost(Path folder) {
        Certificate files = new Certificate(
                folder.resolve("certificate.pem").toString(),
                folder.resolve("key.pem").toString());
        try (Child openssl = new Child(
                Programs.require("openssl", "openssl"),
                "req",
                "-x509",
                "-newkey",
                "rsa:2048",
                "-nodes",
                "-keyout",
                files.key(),
                "-out",
                files.certificate(),
                "-subj",
                "/CN=localhost",
                "-addext",
                "subjectAltName=DNS:localhost")) {
            assertThat(openssl.exitCode()).isZero();
        }
        return files;
    }
}
