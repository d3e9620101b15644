package dev.sluice.spring;

import dev.sluice.http.RateLimited;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.stereotype.Controller;
import org.springframework.util.ClassUtils;

/** Warns of each {@link RateLimited} that limits nothing, because it is not on a controller of Spring MVC. */
final class StrayAnnotations implements SmartInitializingSingleton {
    private final ListableBeanFactory beans;

    StrayAnnotations(ListableBeanFactory beans) {
        this.beans = beans;
    }

    @Override
    public void afterSingletonsInstantiated() {
        boolean mvc = beans.containsBean("sluiceInterceptor");
        Stream.of(beans.getBeanDefinitionNames())
                .flatMap(name -> Stream.<Class<?>>ofNullable(beans.getType(name, false)))
                .map(ClassUtils::getUserClass)
                .filter(type -> !type.getName().startsWith("org.springframework.") && isAnnotated(type))
                .filter(type -> !mvc || !AnnotatedElementUtils.hasAnnotation(type, Controller.class))
                .forEach(
                        type -> Logger.getLogger("dev.sluice")
                                .warning(
                                        "@RateLimited limits nothing in " + type.getName()
                                                + ", because it works only on the controllers of Spring MVC. Inject the RateLimiter there instead"));
    }

    private static boolean isAnnotated(Class<?> type) {
        try {
            return type.isAnnotationPresent(RateLimited.class)
                    || Stream.of(type.getDeclaredMethods())
                            .anyMatch(method -> method.isAnnotationPresent(RateLimited.class));
        } catch (NoClassDefFoundError optionalDependency) {
            // A library's bean may have methods whose types are absent. It is not the application's own class then.
            return false;
        }
    }
}
