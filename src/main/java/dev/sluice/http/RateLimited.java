package dev.sluice.http;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Limits each client's requests to a Quarkus REST resource or a Spring MVC controller, or to one of its methods. A method's
 * annotation replaces that of its class. Without limits or a name, the rules file applies.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
public @interface RateLimited {
    /** Limits such as {@code "5/minute"}, which apply in place of the rules file. The methods of a class share those of the class. */
    String[] value() default {};

    /** Annotations with the same name share their limits and their counters. One of them must give the limits. */
    String name() default "";
}
