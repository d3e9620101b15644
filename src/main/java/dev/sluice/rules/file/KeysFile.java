package dev.sluice.rules.file;

import dev.sluice.rules.Attributes;
import dev.sluice.rules.Identity;
import dev.sluice.rules.NamedValues;
import dev.sluice.rules.Warning;
import dev.sluice.rules.file.yaml.HeapBudget;
import dev.sluice.rules.file.yaml.YamlDocument;
import dev.sluice.rules.file.yaml.YamlMap;
import dev.sluice.rules.file.yaml.YamlValue;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Request;
import dev.sluice.support.io.Hashes;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import java.io.InputStream;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Reads a file of API keys, and finds the typing mistakes in it that would give a client the wrong limits. */
final class KeysFile {
    private static final String HASH = "sha256";
    private static final String EXPIRES = "expires";
    private static final Pattern LIKE_EXPIRES = Pattern.compile("(?i)exp(ir.*)?|valid.?(until|to)|not.?after");
    private static final String OF_NOTHING = HexFormat.of().formatHex(Hashes.sha256(new byte[0]));

    /** What a key, and each of its attributes, take in the new rules and in the previous ones. */
    private static final int KEY_BYTES = 450;

    private static final int ATTRIBUTE_BYTES = 32;
    private static final int STRING_BYTES = 90;
    private static final int MAX_SHARED_TEXTS = 1_000;

    /** More values than this are the names of customers or the like, among which near misses are no mistake. */
    private static final int MAX_CHOICES = 100;

    private record Key(int line, Map<String, String> attributes) {}

    private final YamlDocument file;
    private final Map<String, Identity.ApiKey> byHash = new HashMap<>();
    private final List<Key> keys = new ArrayList<>();

    /** Most keys have the same names and the same few tiers, so they share those strings. */
    private final Map<String, String> shared = new HashMap<>();

    /** Throws {@link InvalidRulesException} with every mistake in the file. */
    KeysFile(YamlDocument file, InputStream in) throws IOException {
        this.file = file;
        file.forEachItem(in, "the file has no keys; write [] if that is what you mean", this::add);
        file.failOnMistakes();
    }

    private long add(YamlValue entry) {
        YamlMap fields = entry.map("a key").require(HASH, Request.CLIENT);
        String hash = fields.get(HASH).parse("", KeysFile::hash);
        if (hash.equals(OF_NOTHING)) {
            entry.warn("this is the hash of an empty key, which is never accepted; perhaps $KEY was not set", true);
        }
        long endMicros = fields.get(EXPIRES).parse(Micros.NEVER, KeysFile::endMicros);
        fields.entries().keySet().removeAll(Set.of(HASH, EXPIRES));
        Map<String, String> attributes = new HashMap<>();
        long bytes = KEY_BYTES;
        for (Map.Entry<String, String> attribute :
                IdentityReader.attributes(fields).entrySet()) {
            String value = attribute.getValue();
            boolean sharing = shared.containsKey(value);
            attributes.put(
                    share(attribute.getKey()),
                    attribute.getKey().equals(Request.CLIENT) && !sharing ? value : share(value));
            bytes += ATTRIBUTE_BYTES + (sharing ? 0 : STRING_BYTES + 2 * HeapBudget.textBytes(value));
        }
        Key key = new Key(entry.line(), Map.copyOf(attributes));
        keys.add(key);
        if (!hash.isEmpty() && byHash.put(hash, new Identity.ApiKey(key.attributes(), endMicros)) != null) {
            entry.mistake("two keys have the same hash");
        }
        return bytes;
    }

    /** A key with a date lasts through that day. A time without an offset is in UTC. */
    private static long endMicros(String text) {
        try {
            if (text.matches("\\d{4}-\\d\\d-\\d\\d")) {
                return Micros.of(
                        LocalDate.parse(text).plusDays(1).atStartOfDay().toInstant(ZoneOffset.UTC));
            }
            return Micros.of(DateTimeFormatter.ISO_DATE_TIME
                    .withZone(ZoneOffset.UTC)
                    .parse(text.replaceFirst(" ", "T"), Instant::from));
        } catch (DateTimeException | ArithmeticException e) {
            throw new BadInputException(
                    "expires must be a date such as 2027-12-31, or an instant such as 2027-12-31T18:00:00Z, not "
                            + Words.quote(text));
        }
    }

    private String share(String text) {
        return shared.size() < MAX_SHARED_TEXTS
                ? shared.computeIfAbsent(text, same -> same)
                : shared.getOrDefault(text, text);
    }

    /** The message does not quote the text, which may be the key itself. */
    private static String hash(String text) {
        if (!text.matches("\\p{XDigit}{64}")) {
            throw new BadInputException(
                    "sha256 must be 64 hexadecimal digits, as printed by: echo -n \"$KEY\" | sha256sum");
        }
        return CaseFolding.lower(text);
    }

    Map<String, Identity.ApiKey> byHash() {
        return byHash;
    }

    /** Warns of each name or value that is one slip away from one that the rules use. */
    List<Warning> slips(Vocabulary vocabulary, Attributes attributes, NamedValues named) {
        Map<String, Optional<String>> slipsInNames = new HashMap<>();
        Map<String, Map<String, String>> choices = new HashMap<>();
        for (Key key : keys) {
            key.attributes().forEach((name, typed) -> {
                slipsInNames
                        .computeIfAbsent(name, same -> slipIn(name, vocabulary, named))
                        .ifPresent(cause -> file.warn(key.line(), cause, true));
                String value = attributes.normalize(name, typed);
                meant(name, value, choices.computeIfAbsent(name, same -> byFoldedValue(named.of(name))))
                        .filter(meant -> named.rank(name, value) == Integer.MAX_VALUE)
                        .ifPresent(meant -> file.warn(key.line(), describeSlip(name, value, meant), true));
            });
        }
        return file.warnings();
    }

    private static Optional<String> slipIn(String name, Vocabulary vocabulary, NamedValues named) {
        return LIKE_EXPIRES.matcher(name).matches() && named.of(name).isEmpty()
                ? Optional.of(Words.quote(name) + " does not end a key; did you mean " + Words.quote(EXPIRES) + "?")
                : vocabulary.slipIn(name);
    }

    private static Map<String, String> byFoldedValue(List<String> values) {
        return values.stream()
                .collect(Collectors.toMap(CaseFolding::foldName, value -> value, (first, later) -> first));
    }

    private static String describeSlip(String name, String value, String meant) {
        return name.equals(Request.CLIENT)
                ? "the rules spell this client's name with other letter case or spaces"
                : "the rules never name the " + name + " " + Words.quote(value) + "; did you mean " + Words.quote(meant)
                        + "? If not, name it in the rules";
    }

    /** Clients, and values such as {@code plan1} and {@code plan2}, are often one letter apart on purpose. */
    private static Optional<String> meant(String name, String value, Map<String, String> choices) {
        String folded = CaseFolding.foldName(value);
        if (choices.containsKey(folded) || name.equals(Request.CLIENT) || choices.size() > MAX_CHOICES) {
            return Optional.ofNullable(choices.get(folded));
        }
        return choices.keySet().stream()
                .filter(choice -> Words.isOneSlipApart(folded, choice)
                        && !choice.contains("*")
                        && !choice.replaceAll("\\d", "").equals(folded.replaceAll("\\d", "")))
                .findFirst()
                .map(choices::get);
    }
}
