package dev.sluice.http.guard;

import dev.sluice.http.RateLimited;
import java.lang.annotation.Annotation;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.lang.reflect.TypeVariable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What {@link RateLimited} says about one method of a resource or a controller.
 *
 * @param id the same for all methods that share their counters. It is empty if the rules file applies.
 * @param name what the headers call the limits
 */
public record Endpoint(String id, String name, List<String> limits) {
    /** The annotation on the method, on one that it overrides, or else on its class or a supertype. Null if there is none. */
    public static @Nullable Endpoint of(Class<?> type, Method method) {
        return of(type, method, Endpoint::find);
    }

    /** The same for a framework that has its own way to find the annotation on one method or class. */
    public static @Nullable Endpoint of(
            Class<?> type, Method method, Function<AnnotatedElement, @Nullable RateLimited> finder) {
        List<Class<?>> types = withSupertypes(type).toList();
        String parameters =
                Stream.of(method.getParameterTypes()).map(Class::getName).collect(Collectors.joining(",", "(", ")"));
        Optional<Endpoint> own = Stream.concat(
                        Stream.of(method),
                        types.stream()
                                .flatMap(each -> Stream.of(each.getDeclaredMethods()))
                                .filter(other -> overrides(method, other)))
                .flatMap(each -> Stream.ofNullable(finder.apply(each)))
                .findFirst()
                .map(found -> of(
                        found,
                        type.getName() + "." + method.getName() + parameters,
                        type.getSimpleName() + "." + method.getName()));
        return own.or(() -> types.stream()
                        .flatMap(each -> Stream.ofNullable(finder.apply(each)))
                        .findFirst()
                        .map(found -> of(found, type.getName(), type.getSimpleName())))
                .orElse(null);
    }

    private static Endpoint of(RateLimited annotation, String place, String shortPlace) {
        List<String> limits = List.of(annotation.value());
        if (!annotation.name().isEmpty()) {
            return new Endpoint("name " + annotation.name(), annotation.name(), limits);
        }
        return limits.isEmpty() ? new Endpoint("", "", limits) : new Endpoint(place, shortPlace, limits);
    }

    /** The annotation itself, or else the nearest one that the application's own annotations carry, at any depth. */
    private static @Nullable RateLimited find(AnnotatedElement element) {
        List<AnnotatedElement> carriers = new ArrayList<>(List.of(element));
        for (int i = 0; i < carriers.size(); i++) {
            RateLimited found = carriers.get(i).getAnnotation(RateLimited.class);
            if (found != null) {
                return found;
            }
            Stream.of(carriers.get(i).getAnnotations())
                    .map(Annotation::annotationType)
                    .filter(type -> !carriers.contains(type))
                    .forEach(carriers::add);
        }
        return null;
    }

    private static Stream<Class<?>> withSupertypes(Class<?> type) {
        Stream<Class<?>> parents =
                Stream.concat(Stream.ofNullable(type.getSuperclass()), Stream.of(type.getInterfaces()));
        return Stream.concat(Stream.of(type), parents.flatMap(Endpoint::withSupertypes));
    }

    /** A parameter whose type is a variable may have a narrower type in the method that overrides it. */
    private static boolean overrides(Method method, Method other) {
        return method.getName().equals(other.getName())
                && !other.isBridge()
                && method.getParameterCount() == other.getParameterCount()
                && IntStream.range(0, method.getParameterCount())
                        .allMatch(i -> method.getParameterTypes()[i] == other.getParameterTypes()[i]
                                || other.getGenericParameterTypes()[i] instanceof TypeVariable<?>);
    }

    boolean followsRulesFile() {
        return id.isEmpty();
    }
}
