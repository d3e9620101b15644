package dev.sluice.rules.file;

import dev.sluice.rules.Identity;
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
import org.jspecify.annotations.Nullable;

/** Reads the {@code identity} of a rules file. Relative paths start at {@code folder}, and {@code keyFiles} loads a file of API keys. */
record IdentityReader(YamlDocument document, Path folder, Function<Path, Map<String, Identity.ApiKey>> keyFiles) {
    private static final String URL = "https?://[^/]+.*";
    private static final Set<String> NOT_CLAIMABLE =
            Set.of(Request.IP, Request.METHOD, Request.PATH, Request.HOST, Request.REGION);

    Identity read(@Nullable YamlNode node) {
        if (node == null) {
            return Identity.NONE;
        }
        Map<String, YamlNode> keys = document.map(node, "identity", "jwt", "api-keys");
        if (keys.isEmpty()) {
            document.mistake(node, "identity needs \"jwt\" or \"api-keys\"");
        }
        return new Identity(jwt(keys.get("jwt")), apiKeys(keys.get("api-keys")));
    }

    private Identity.@Nullable Jwt jwt(@Nullable YamlNode node) {
        if (node == null) {
            return null;
        }
        Map<String, YamlNode> keys = document.map(node, "jwt", "keys", "issuer", "audience", "claims");
        YamlNode issuer = keys.get("issuer");
        List<String> issuers = document.values(issuer, "issuer", text -> text);
        YamlNode audience = keys.get("audience");
        if (issuer == null) {
            document.warn(node, "without an issuer, any token that these keys signed is accepted", false);
        }
        if (audience == null) {
            document.warn(
                    node,
                    "without an audience, a token that has aud or client_id is not accepted; name yours, or write audience: \"*\" for any",
                    false);
        }
        Map<String, String> claims = new HashMap<>(Map.of(Request.CLIENT, "sub"));
        document.list(keys.get("claims"))
                .forEach(table -> claims.putAll(attributes(document, document.map(table, "claims"))));
        return new Identity.Jwt(
                keys.containsKey("keys")
                        ? document.value(keys.get("keys"), "keys", folder.toUri(), this::keySource)
                        : discovery(node, issuers),
                issuers,
                document.values(audience, "audience", text -> text),
                claims);
    }

    private URI discovery(YamlNode jwt, List<String> issuers) {
        List<String> urls =
                issuers.stream().filter(issuer -> issuer.matches(URL)).toList();
        if (urls.size() != 1) {
            document.mistake(
                    jwt,
                    "jwt needs \"keys\", unless " + (urls.isEmpty() ? "its issuer" : "only one of its issuers")
                            + " is a URL that offers OpenID discovery");
            return folder.toUri();
        }
        String url = urls.get(0).replaceFirst("/$", "") + "/.well-known/openid-configuration";
        return document.attempt(jwt, folder.toUri(), () -> keySource(url));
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

    private Identity.@Nullable ApiKeys apiKeys(@Nullable YamlNode node) {
        if (node == null) {
            return null;
        }
        Map<String, YamlNode> keys = document.map(node, "api-keys", "header", "file");
        document.require(node, keys, "api-keys", "file");
        YamlNode header = keys.get("header");
        return new Identity.ApiKeys(
                header == null ? List.of("X-Api-Key") : document.values(header, "header", RuleSetReader::headerName),
                document.value(keys.get("file"), "file", Map.of(), text -> keyFiles.apply(folder.resolve(text))));
    }

    static Map<String, String> attributes(YamlDocument file, Map<String, YamlNode> table) {
        Map<String, String> attributes = new HashMap<>();
        table.forEach((attribute, value) -> file.check(value, () -> {
            String name = Vocabulary.name(attribute);
            if (NOT_CLAIMABLE.contains(name)) {
                throw new BadInputException("a credential cannot supply " + name + "; choose another name");
            }
            attributes.put(name, file.value(value, name, "", text -> text));
        }));
        return attributes;
    }
}
