package dev.sluice.http.transport;

import io.netty.bootstrap.ChannelInitializerExtension;
import io.netty.channel.Channel;
import io.quarkus.runtime.annotations.RegisterForReflection;

/** Adds Sluice's handlers to each accepted connection. Netty finds it in {@code META-INF/services}. */
@RegisterForReflection
public final class Pipeline extends ChannelInitializerExtension {
    @Override
    public void postInitializeServerChildChannel(Channel channel) {
        channel.pipeline().addFirst(new LateFlush(), new NoUpgrade());
    }
}
