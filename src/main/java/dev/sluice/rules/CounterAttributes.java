package dev.sluice.rules;

import dev.sluice.core.CounterKey;
import dev.sluice.request.Request;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The attributes that tell a rule's counters apart; none for a global rule. */
public record CounterAttributes(List<String> attributes) {
    /** Starts the text of every key, except that a plain single value is its own text. */
    private static final char COMPOSED = '\0';

    public CounterKey key(Request request) {
        return attributes.isEmpty() ? CounterKey.GLOBAL : CounterKey.of(text(request));
    }

    /** Different values never give the same text, because each part is tagged with its kind and its length. */
    private String text(Request request) {
        String only = attributes.size() == 1 ? request.get(attributes.get(0)) : null;
        if (only != null && !only.isEmpty() && only.charAt(0) != COMPOSED) {
            return only;
        }
        StringBuilder key = new StringBuilder(32).append(COMPOSED);
        for (String attribute : attributes) {
            String standIn = standIn(attribute, request);
            String value = request.get(standIn);
            if (value == null) {
                key.append('-');
            } else {
                key.append(value.length())
                        .append(standIn.equals(attribute) ? '=' : '@')
                        .append(value);
            }
        }
        return key.toString();
    }

    /** The attributes, with their values, that lead to the same counter as this request. */
    public Map<String, String> identity(Request request) {
        Map<String, String> identity = new LinkedHashMap<>();
        for (String attribute : attributes) {
            String standIn = standIn(attribute, request);
            String value = request.get(standIn);
            if (value != null) {
                identity.put(standIn, value);
            }
        }
        return identity;
    }

    private static String standIn(String attribute, Request request) {
        return attribute.equals(Request.CLIENT) && request.get(attribute) == null ? Request.IP : attribute;
    }

    @Override
    public String toString() {
        return attributes.isEmpty() ? "global" : String.join(", ", attributes);
    }
}
