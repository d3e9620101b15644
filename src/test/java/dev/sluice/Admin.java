package dev.sluice;

import io.vertx.core.json.JsonObject;

/** A node's admin API. Single quotes in a body stand for double ones. */
public record Admin(Node node) {
    public static final String TOKEN = "sluice.admin-token=open-sesame";

    private static final String HEADER = "Authorization: Bearer open-sesame";

    public JsonObject get(String path) {
        return new JsonObject(node.get("/admin/api/" + path, HEADER).body());
    }

    public Wire.Answer override(String body) {
        return Wire.post(node.port(), "/admin/api/overrides", body.replace('\'', '"'), HEADER);
    }

    public int delete(String path) {
        try (Wire wire = new Wire(node.port())) {
            return wire.send(Wire.request("DELETE", "/admin/api/" + path, HEADER))
                    .read()
                    .status();
        }
    }
}
