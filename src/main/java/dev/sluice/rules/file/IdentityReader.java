package dev.sluice.rules.file;

import dev.sluice.rules.Identity;
import dev.sluice.rules.file.yaml.YamlMap;
import dev.sluice.rules.file.yaml.YamlValue;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** Reads the {@code identity} of a rules file. Relative paths start at {@code folder}, and {@code keyFiles} loads a file of API keys. */
record IdentityReader(Path folder, Function<Path, Map<String, Identity.ApiKey>> keyFiles) {
    private static final String URL = "https?://[^/]+.*";
    private static final Set<String> NOT_CLAIMABLE =
            Set.of(Request.IP, Request.METHOD, Request.PATH, Request.HOST, Request.REGION);

    Identity read(YamlValue identity) {
        YamlMap keys = identity.map("identity", "jwt", "api-keys");
        if (keys.entries().isEmpty()) {
            identity.mistake("identity needs \"jwt\" or \"api-keys\"");
        }
        return new Identity(
                keys.has("jwt") ? jwt(keys.get("jwt")) : null,
                keys.has("api-keys") ? apiKeys(keys.get("api-keys")) : null);
    }

    private Identity.Jwt jwt(YamlValue jwt) {
        YamlMap keys = jwt.map("jwt", "keys", "issuer", "audience", "claims");
        List<String> issuers = keys.get("issuer").texts();
        if (!keys.has("issuer")) {
            jwt.warn("without an issuer, any token that these keys signed is accepted", false);
        }
        if (!keys.has("audience")) {
            jwt.warn(
                    "without an audience, a token that has aud or client_id is not accepted; name yours, or write audience: \"*\" for any",
                    false);
        }
        Map<String, String> claims = new HashMap<>(Map.of(Request.CLIENT, "sub"));
        keys.get("claims").list().forEach(table -> claims.putAll(attributes(table.map("claims"))));
        URI source = keys.has("keys")
                ? keys.get("keys").parse(folder.toUri(), this::keySource)
                : jwt.attempt(folder.toUri(), () -> discovery(issuers));
        return new Identity.Jwt(source, issuers, keys.get("audience").texts(), claims);
    }

    private URI discovery(List<String> issuers) {
        List<String> urls =
                issuers.stream().filter(issuer -> issuer.matches(URL)).toList();
        if (urls.size() != 1) {
            throw new BadInputException(
                    "jwt needs \"keys\", unless " + (urls.isEmpty() ? "its issuer" : "only one of its issuers")
                            + " is a URL that offers OpenID discovery");
        }
        return keySource(urls.get(0).replaceFirst("/$", "") + "/.well-known/openid-configuration");
    }

    private URI keySource(String text) {
        try {
            if (text.matches(URL)) {
                return URI.create(text);
            } else if (Files.isRegularFile(folder.resolve(text))) {
                return folder.resolve(text).toUri();
            }
        } catch (IllegalArgumentException e) {
            throw new BadInputException(Words.quote(text) + " has a character that a URL or a path cannot have");
        }
        throw new BadInputException(Words.quote(text) + " is neither a URL nor a file that exists");
    }

    private Identity.ApiKeys apiKeys(YamlValue apiKeys) {
        YamlMap keys = apiKeys.map("api-keys", "header", "file").require("file");
        return new Identity.ApiKeys(
                keys.has("header") ? keys.get("header").parseAll(RuleSetReader::headerName) : List.of("X-Api-Key"),
                keys.get("file").parse(Map.of(), text -> keyFiles.apply(folder.resolve(text))));
    }

    static Map<String, String> attributes(YamlMap table) {
        Map<String, String> attributes = new HashMap<>();
        table.forEach((attribute, value) -> {
            String name = Vocabulary.name(attribute);
            if (NOT_CLAIMABLE.contains(name)) {
                throw new BadInputException("a credential cannot supply " + name + "; choose another name");
            }
            attributes.put(name, value.named(name).text());
        });
        return attributes;
    }
}
