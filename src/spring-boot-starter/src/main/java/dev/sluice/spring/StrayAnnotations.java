package dev.sluice.spring;

import dev.sluice.http.RateLimited;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.stereotype.Controller;
import org.springframework.util.ClassUtils;
import org.springframework.web.bind.annotation.RequestMapping;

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
                .filter(type -> !type.getName().startsWith("org.springframework.") && hasStrayAnnotation(type, mvc))
                .forEach(
                        type -> Logger.getLogger("dev.sluice")
                                .warning(
                                        "A @RateLimited limits nothing in " + type.getName()
                                                + ", because it works only on the request mappings of Spring MVC. Inject the RateLimiter there instead"));
    }

    private static boolean hasStrayAnnotation(Class<?> type, boolean mvc) {
        boolean controller = mvc && AnnotatedElementUtils.hasAnnotation(type, Controller.class);
        try {
            return (!controller && AnnotatedElementUtils.hasAnnotation(type, RateLimited.class))
                    || Stream.of(type.getDeclaredMethods())
                            .filter(method -> AnnotatedElementUtils.hasAnnotation(method, RateLimited.class))
                            .anyMatch(method ->
                                    !controller || !AnnotatedElementUtils.hasAnnotation(method, RequestMapping.class));
        } catch (NoClassDefFoundError optionalDependency) {
            // A library's bean may have methods whose types are absent. It is not the application's own class then.
            return false;
        }
    }
}
