package dev.sluice.server.admin.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.engine.stats.RefusedRequest;
import dev.sluice.node.Engine;
import dev.sluice.rules.override.StrictJson;
import dev.sluice.store.shared.Fleet;
import dev.sluice.store.shared.SharedValues;
import dev.sluice.support.text.BadInputException;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BinaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Searches the refused requests that the nodes remember. The node that is asked puts the text into the shared store, and
 * every other node answers there within a second. Both are encrypted. All the methods block.
 */
record RefusalSearch(Engine engine, NameCipher cipher) {
    private static final String QUESTION = "search";
    private static final int MAX_RESULTS = 50;
    private static final int MAX_TEXT_LENGTH = 1_024;

    /** An answer must fit in one item of Memcached. */
    private static final int MAX_ANSWER_CHARS = 100_000;

    private static final int POLLS = 25;
    private static final long POLL_NANOS = 100_000_000;

    /** Returns the best results of all nodes, with the latest request of each counter, and how many nodes did not answer. */
    JsonObject find(String text) {
        if (text.length() > MAX_TEXT_LENGTH) {
            throw new BadInputException("Search for at most " + MAX_TEXT_LENGTH + " characters");
        }
        List<RefusedRequest> found = new ArrayList<>(own(text).toList());
        Fleet fleet = engine.fleet();
        List<String> silent = new ArrayList<>(fleet == null ? List.of() : fleet.otherIds());
        String id = HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
        for (int poll = 0; fleet != null && poll < POLLS && !silent.isEmpty(); poll++) {
            SharedValues values = fleet.backend().values();
            // It is put again each time, because another operator's search replaces it.
            Reports.put(values, QUESTION, id + " " + cipher.encrypt(text));
            LockSupport.parkNanos(POLL_NANOS);
            silent.removeIf(node -> {
                Optional<String> answer = cipher.decrypt(
                        Reports.read(values, answerName(id, node)).join());
                answer.ifPresent(list -> StrictJson.body(list.getBytes(UTF_8))
                        .path("found")
                        .forEach(one -> found.add(RefusalJson.parse(one))));
                return answer.isPresent();
            });
        }
        Collection<RefusedRequest> latest = found.stream()
                .collect(Collectors.toMap(
                        refused -> refused.id() + refused.rule(),
                        refused -> refused,
                        BinaryOperator.maxBy(Comparator.comparingLong(RefusedRequest::atMicros))))
                .values();
        List<JsonObject> best = RefusedRequest.search(latest.stream(), text)
                .limit(MAX_RESULTS)
                .map(RefusalJson::of)
                .toList();
        return JsonObject.of("refusals", best, "more", latest.size() > MAX_RESULTS, "silentNodes", silent.size());
    }

    private Stream<RefusedRequest> own(String text) {
        return RefusedRequest.search(engine.limiter().refusals().all(), text).limit(MAX_RESULTS + 1);
    }

    /** Answers another node's search, if there is one. */
    void answer(Fleet fleet) {
        SharedValues values = fleet.backend().values();
        String[] question = Reports.read(values, QUESTION).join().split(" ", 2);
        cipher.decrypt(question.length == 2 ? question[1] : "").ifPresent(text -> {
            JsonArray found = Reports.fitting(own(text).map(RefusalJson::of), MAX_ANSWER_CHARS);
            Reports.put(
                    values,
                    answerName(question[0], fleet.id()),
                    cipher.encrypt(JsonObject.of("found", found).encode()));
        });
    }

    private static String answerName(String search, String node) {
        return "found:" + search + ":" + node;
    }
}
