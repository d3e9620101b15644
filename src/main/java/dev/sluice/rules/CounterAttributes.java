package dev.sluice.rules;

import dev.sluice.request.Request;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The attributes that tell a rule's counters apart; none for a global rule. */
public record CounterAttributes(List<String> attributes) {
    /** Starts every key but a plain single value, which is its own key and so costs no copy. */
    private static final char COMPOSED = '\0';

    /** Different values never give the same key: each part is tagged with its kind and its length. */
    String key(Request request) {
        if (attributes.isEmpty()) {
            return "";
        }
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
