package dev.sluice.rules.file;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.rules.Attributes;
import dev.sluice.rules.CounterAttributes;
import dev.sluice.rules.ErrorFormat;
import dev.sluice.rules.Metering;
import dev.sluice.rules.Prices;
import dev.sluice.rules.Rule;
import dev.sluice.rules.Terms;
import dev.sluice.rules.file.yaml.YamlMap;
import dev.sluice.rules.file.yaml.YamlValue;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.rules.match.Match;
import dev.sluice.rules.match.PathCase;
import dev.sluice.rules.request.IpPrefix;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the rules of one file, one at a time. */
final class RuleReader {

    private static final int DEFAULT_QUEUE_SIZE = 100;
    /** What a rule takes in the new rules and in the previous ones, in the store and in the statistics. */
    private static final int RULE_BYTES = 2_600;

    /** How many copies of a rule's name the metrics and the dashboard can hold while they are being read. */
    private static final int NAME_COPIES = 14;

    private static final String[] KEYS = {
        "name",
        "match",
        "except",
        "per",
        "algorithm",
        "limits",
        "cost",
        "overrides",
        "status",
        "message",
        "max-counters",
        "shadow",
        "sync",
        "overdraft",
        "on-store-failure",
        "queue",
        "timeout",
        "count-when",
        "count-unless",
        "estimate",
        "resets",
        "notify-at"
    };

    private final MatchReader matches;
    private final MeteringReader meterings;
    private final Set<String> names = new HashSet<>();
    private final Attributes attributes;
    private final Vocabulary vocabulary;
    private final ErrorFormat errors;

    RuleReader(MatchReader matches, Attributes attributes, Vocabulary vocabulary, Prices prices, ErrorFormat errors) {
        this.errors = errors;
        this.attributes = attributes;
        this.vocabulary = vocabulary;
        this.matches = matches;
        this.meterings = new MeteringReader(prices);
    }

    List<Rule> readAll(YamlValue list) {
        List<Rule> rules = list.list().stream().map(this::read).toList();
        meterings.checkThatNamedRulesAreAmong(names);
        // Work may take as long as its slot lasts, and its cost is known only at the end.
        long maxHoldMicros = rules.stream()
                .filter(rule -> rule.metering().inFlight())
                .mapToLong(rule -> rule.spec().holdMicros())
                .reduce(CounterSpec.USUAL_MAX_HOLD, Math::max);
        return rules.stream().map(rule -> rule.withMaxHold(maxHoldMicros)).toList();
    }

    Rule read(YamlValue rule) {
        YamlMap keys = rule.map("a rule", KEYS).require("name", "limits");
        String name = keys.get("name").parse("", this::name);
        rule.takes(RULE_BYTES + NAME_COPIES * (64L + name.getBytes(UTF_8).length));
        Rule.Scope scope = scope(keys);
        Set<String> captures = scope.match().captures();
        CounterAttributes per = per(keys.get("per"), captures);
        Metering metering = meterings.read(name, keys);
        Algorithm algorithm = metering.inFlight()
                ? Algorithm.SLIDING_WINDOW
                : keys.get("algorithm").parse(Algorithm.SLIDING_WINDOW, RuleReader::algorithm);
        Terms terms = new TermsReader(matches, vocabulary, algorithm, metering, captures).read(keys);
        // A rule that begins or ceases to count money gets new counters, because the old ones have another unit.
        String counting =
                metering.algorithmName(algorithm) + (metering.isMoney() ? " of money" : metering.auto() ? " auto" : "");
        CounterSpec spec = new CounterSpec(
                CounterSpec.id(name, counting, per.attributes()),
                algorithm,
                terms.windows(),
                keys.get("max-counters").number(Long.MAX_VALUE, 1, Limit.MAX_COUNT),
                keys.get("shadow").flag(),
                sharing(keys, algorithm, per, scope, metering),
                0,
                terms.hasCalendars(),
                CounterSpec.USUAL_MAX_HOLD);
        Rule.Refusal refusal = refusal(keys, metering.auto());
        return new Rule(name, scope, per, terms, spec, refusal, metering, notifyAtPercent(keys, spec), rule.digest());
    }

    private static int notifyAtPercent(YamlMap keys, CounterSpec spec) {
        boolean unannounced =
                spec.sharing().sync() == Sharing.Sync.LEASE || spec.sharing().ban() || spec.shadow();
        keys.forbid("notify-at", unannounced, "notify-at does not go with sync: lease, refused-by or shadow");
        return keys.get("notify-at").parse(0, text -> {
            if (!text.matches("(100|[1-9]\\d?) ?%")) {
                throw new BadInputException("notify-at must be from 1% to 100%, not " + Words.quote(text));
            }
            return Integer.valueOf(text.replace("%", "").strip());
        });
    }

    private static Algorithm algorithm(String text) {
        try {
            return Words.parse("algorithm", text, Algorithm.values());
        } catch (BadInputException e) {
            throw new BadInputException(e.getMessage() + "; to limit requests that are under way, write in-flight");
        }
    }

    private String name(String text) {
        Rule.checkName(text);
        if (!names.add(text)) {
            throw new BadInputException("two rules are named " + Words.quote(text));
        }
        return text;
    }

    private Rule.Scope scope(YamlMap keys) {
        YamlValue except = keys.get("except");
        keys.forbid(
                "except", except.map("a match").entries().isEmpty(), "an empty except would take out every request");
        Match match = matches.read(keys.get("match"), PathCase.IGNORED, Set.of());
        for (String capture : match.captures()) {
            keys.forbid(
                    "match",
                    Attributes.BUILT_IN.contains(capture)
                            && !capture.equals(Request.CLIENT)
                            && !capture.equals(Request.API),
                    "a path cannot supply " + capture + "; choose another name for that segment");
        }
        return new Rule.Scope(match, except.isPresent() ? matches.read(except, PathCase.EXACT, Set.of()) : null);
    }

    private static Sharing sharing(
            YamlMap keys, Algorithm algorithm, CounterAttributes per, Rule.Scope scope, Metering metering) {
        Sharing.Sync sync = keys.get("sync").choice(Sharing.Sync.EXACT, Sharing.Sync.values());
        boolean leased = sync == Sharing.Sync.LEASE;
        keys.forbid(
                "sync", leased && algorithm != Algorithm.SLIDING_WINDOW, "sync: lease needs algorithm: sliding-window");
        keys.forbid("overdraft", !leased, "overdraft needs sync: lease");
        boolean oneRegion = scope.match().literals(Request.REGION).size() == 1;
        return new Sharing(
                sync,
                keys.get("overdraft").number(0, 0, Limit.MAX_COUNT),
                keys.get("on-store-failure").choice(Sharing.OnFailure.LOCAL, Sharing.OnFailure.values()),
                oneRegion || per.attributes().contains(Request.REGION),
                metering.inFlight(),
                metering.isBan(),
                metering.reported());
    }

    private CounterAttributes per(YamlValue per, Set<String> captures) {
        if (!per.isPresent()) {
            return new CounterAttributes(List.of(Request.CLIENT), attributes);
        }
        // The names are sorted, so that reordering the list keeps the counters.
        Set<String> listed = new TreeSet<>(per.parseAll(Vocabulary::name));
        if (listed.remove("global") && !listed.isEmpty()) {
            per.mistake("per is either global or a list of attributes");
        }
        Set<String> alsoKnown =
                Stream.concat(captures.stream(), Stream.of("global")).collect(Collectors.toSet());
        listed.stream()
                .filter(name -> IpPrefix.parse(name) == null)
                .forEach(name -> vocabulary.use(per, name, alsoKnown));
        return new CounterAttributes(List.copyOf(listed), attributes);
    }

    private Rule.Refusal refusal(YamlMap keys, boolean auto) {
        int status = (int) keys.get("status").number(auto ? 503 : Rule.Refusal.USUAL_STATUS, 400, 599);
        String message = keys.get("message").parse(Rule.Refusal.usualMessage(status), RuleReader::message);
        return new Rule.Refusal(status, message, queue(keys.get("queue"), auto ? Rule.Queue.OF_AUTO : null), errors);
    }

    private static Rule.@Nullable Queue queue(YamlValue queue, Rule.@Nullable Queue usual) {
        if (!queue.isPresent()) {
            return usual;
        }
        YamlMap keys = queue.map("a queue", "wait", "size").require("wait");
        return new Rule.Queue(Quantities.durationMicros(keys.get("wait"), 0, Micros.HOUR), (int)
                keys.get("size").number(usual == null ? DEFAULT_QUEUE_SIZE : usual.size(), 1, 1_000_000));
    }

    /** nginx gets the message in a header, and has 4 KiB for them all. */
    private static String message(String text) {
        if (text.length() > 300) {
            throw new BadInputException("a message is at most 300 characters");
        }
        return text;
    }
}
