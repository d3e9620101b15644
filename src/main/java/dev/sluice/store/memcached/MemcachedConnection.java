package dev.sluice.store.memcached;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.sluice.store.shared.Deadline;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.tasks.DeferredTask;
import dev.sluice.support.time.Clock;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.memcache.binary.BinaryMemcacheClientCodec;
import io.netty.handler.codec.memcache.binary.BinaryMemcacheObjectAggregator;
import io.netty.handler.codec.memcache.binary.BinaryMemcacheOpcodes;
import io.netty.handler.codec.memcache.binary.DefaultFullBinaryMemcacheRequest;
import io.netty.handler.codec.memcache.binary.FullBinaryMemcacheResponse;
import java.net.SocketAddress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One pipelined connection in Memcached's binary protocol, confined to one event loop. It is used until its first fault,
 * which fails every call that is under way. No call is ever sent again.
 */
final class MemcachedConnection extends SimpleChannelInboundHandler<FullBinaryMemcacheResponse> {
    private static final int MAX_VALUE_BYTES = 2 << 20;
    private static final int CONNECT_MILLIS = 1_000;

    private final Deque<CompletableFuture<MemcachedReply>> calls = new ArrayDeque<>();
    private final Map<String, String> statistics = new HashMap<>();
    private final EventLoop loop;
    private final ChannelFuture connected;
    private final DeferredTask flush;
    private final long timeoutMillis;
    private final Consumer<String> onFault;
    private boolean closed;

    /** Starts to connect. {@code onFault} is called with the reason when the connection ends. */
    MemcachedConnection(EventLoop loop, SocketAddress address, long timeoutMillis, Consumer<String> onFault) {
        this.loop = loop;
        this.timeoutMillis = timeoutMillis;
        this.onFault = onFault;
        connected = new Bootstrap()
                .group(loop)
                .channelFactory(NioSocketChannel::new)
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, CONNECT_MILLIS)
                .handler(new ChannelInitializer<Channel>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        channel.pipeline()
                                .addLast(
                                        new BinaryMemcacheClientCodec(MAX_VALUE_BYTES),
                                        new BinaryMemcacheObjectAggregator(MAX_VALUE_BYTES),
                                        MemcachedConnection.this);
                    }
                })
                .connect(address);
        flush = new DeferredTask(loop, this::flush);
    }

    /** Runs the action once connected. If connecting fails, the connection ends with that fault instead. */
    void whenOpen(Runnable action) {
        var unused = connected.addListener(done -> {
            if (done.isSuccess()) {
                action.run();
            } else {
                fail(String.valueOf(done.cause().getMessage()));
            }
        });
    }

    CompletableFuture<MemcachedReply> send(MemcachedRequest request) {
        if (closed) {
            return failedFuture(new StoreUnavailableException());
        }
        CompletableFuture<MemcachedReply> call = new CompletableFuture<>();
        calls.add(call);
        Channel channel = connected.channel();
        var message = new DefaultFullBinaryMemcacheRequest(
                Unpooled.wrappedBuffer(request.key().getBytes(ISO_8859_1)),
                Unpooled.wrappedBuffer(request.extras()),
                Unpooled.wrappedBuffer(request.value()));
        var unused = channel.write(message.setOpcode(request.opcode()).setCas(request.cas()), channel.voidPromise());
        flush.request();
        return call;
    }

    /** Replies arrive in order, so calls that are flushed together need only one deadline, on the last of them. */
    private void flush() {
        connected.channel().flush();
        CompletableFuture<MemcachedReply> last = calls.peekLast();
        if (last != null) {
            Deadline deadline = new Deadline(this::after, timeoutMillis, () -> fail("it did not answer in time"));
            var unused = last.whenComplete((reply, failure) -> deadline.cancel());
        }
    }

    private Clock.Timer after(long millis, Runnable task) {
        Future<?> timer = loop.schedule(task, millis, TimeUnit.MILLISECONDS);
        return () -> timer.cancel(false);
    }

    /** The reply to STAT is one message per statistic, followed by one without a key. */
    @Override
    protected void channelRead0(ChannelHandlerContext context, FullBinaryMemcacheResponse response) {
        if (response.decoderResult().isFailure() || calls.isEmpty()) {
            fail("it does not speak Memcached's binary protocol");
        } else if (response.opcode() == BinaryMemcacheOpcodes.STAT && response.keyLength() > 0) {
            statistics.put(
                    response.key().toString(ISO_8859_1), response.content().toString(ISO_8859_1));
        } else {
            calls.removeFirst()
                    .complete(new MemcachedReply(
                            response.status(), response.cas(), ByteBufUtil.getBytes(response.content())));
        }
    }

    /** Returns a statistic from the latest reply to STAT, or null if there is none by that name. */
    @Nullable
    String statistic(String name) {
        return statistics.get(name);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        fail("the connection was closed");
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
        fail(String.valueOf(failure.getMessage()));
    }

    void fail(String cause) {
        if (!closed) {
            closed = true;
            onFault.accept(cause);
            var unused = connected.channel().close();
            while (!calls.isEmpty()) {
                calls.removeFirst().completeExceptionally(new StoreUnavailableException(cause, true));
            }
        }
    }
}
