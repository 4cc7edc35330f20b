package remote

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The bounds of the two streams. When one is full, its writers wait.
const (
	maxToBytes   = 256 << 20
	maxFromBytes = 512 << 20
)

// readLogs makes the streams, and begins to read all that the nodes have reported and will report.
func (h *Hub) readLogs(ctx context.Context, caughtUp func()) (_ jetstream.ConsumeContext, err error) {
	if _, err = h.ensureStream(ctx, toStream, toLog("*", "*"), jetstream.WorkQueuePolicy, maxToBytes); err != nil {
		return nil, err
	}
	if h.from, err = h.ensureStream(ctx, fromStream, fromLog("*", "*"), jetstream.LimitsPolicy, maxFromBytes); err != nil {
		return nil, err
	}
	stored := h.from.CachedInfo().State
	logs, err := h.consume(ctx, jetstream.OrderedConsumerConfig{}, func(at *jetstream.MsgMetadata) {
		if at.NumPending == 0 || at.Sequence.Stream >= stored.LastSeq {
			caughtUp()
		}
	})
	if err == nil && stored.Msgs == 0 {
		caughtUp()
	}
	return logs, err
}

// consume reads the nodes' logs, and calls read after each part.
func (h *Hub) consume(ctx context.Context, from jetstream.OrderedConsumerConfig, read func(*jetstream.MsgMetadata)) (jetstream.ConsumeContext, error) {
	consumer, err := h.from.OrderedConsumer(ctx, from)
	if err != nil {
		return nil, err
	}
	return consumer.Consume(func(m jetstream.Msg) {
		h.reading.Lock()
		defer h.reading.Unlock()
		h.onPart(m)
		if at, err := m.Metadata(); err == nil {
			h.lastRead = at.Sequence.Stream
			read(at)
		}
	}, pullOptions...)
}

// keepReading stops logs when ctx ends. Until then it replaces the consumer whenever NATS comes back
// without the stream's last parts, since that consumer would skip as many new parts as were lost.
func (h *Hub) keepReading(ctx context.Context, logs jetstream.ConsumeContext) {
	reconnected := h.conn.StatusChanged(nats.CONNECTED)
	defer h.conn.RemoveStatusListener(reconnected)
	defer func() { logs.Stop() }()
	for {
		select {
		case <-reconnected:
		case <-ctx.Done():
			return
		}
		h.endpoint.retry("check the nodes' logs", func(ctx context.Context) error {
			h.reading.Lock()
			lastRead := h.lastRead
			h.reading.Unlock()
			stream, err := h.endpoint.js.Stream(ctx, fromStream)
			if err != nil || stream.CachedInfo().State.LastSeq >= lastRead {
				return err
			}
			next := stream.CachedInfo().State.LastSeq + 1 // The nodes send again what this leaves out.
			fresh, err := h.consume(ctx, jetstream.OrderedConsumerConfig{DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: next}, func(*jetstream.MsgMetadata) {})
			if err == nil {
				logs.Stop()
				logs = fresh
			}
			return err
		})
	}
}

// pullOptions have a consumer notice within seconds that the server has forgotten its request.
var pullOptions = []jetstream.PullConsumeOpt{jetstream.PullExpiry(20 * time.Second), jetstream.PullHeartbeat(2 * time.Second)}

func (h *Hub) ensureStream(ctx context.Context, name, subject string, retention jetstream.RetentionPolicy, maxBytes int64) (jetstream.Stream, error) {
	stream, err := h.endpoint.js.Stream(ctx, name)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	config := jetstream.StreamConfig{
		Name: name, Subjects: []string{subject}, Retention: retention, MaxAge: keepFor, MaxBytes: maxBytes, Discard: jetstream.DiscardNew,
	}
	if h.conn.ConnectedClusterName() != "" && len(h.conn.Servers()) >= 3 {
		config.Replicas = 3
	}
	return h.endpoint.js.CreateStream(ctx, config)
}

// ensureConsumer lets a node read what is for it. With one message in flight, a redelivery keeps the order.
func (h *Hub) ensureConsumer(node string) {
	ctx, cancel := context.WithTimeout(h.endpoint.ctx, requestTimeout)
	defer cancel()
	_, err := h.endpoint.js.CreateOrUpdateConsumer(ctx, toStream, jetstream.ConsumerConfig{
		Durable: node, FilterSubject: toLog(node, "*"), AckPolicy: jetstream.AckExplicitPolicy, AckWait: requestTimeout, MaxAckPending: 1,
	})
	if err != nil && h.endpoint.ctx.Err() == nil {
		h.config.Log.Warn("cannot create a node's consumer; it will ask again", "node", node, "err", err)
	}
}

// replaceConsumer gives a node a new consumer. After a kill, nats-server 2.9 may number an emptied stream from an
// earlier point, even from 1, while the consumer remembers its place. The consumer then skips all up to that place.
func (h *Hub) replaceConsumer(node string) {
	ctx, cancel := context.WithTimeout(h.endpoint.ctx, requestTimeout)
	defer cancel()
	if err := h.deleteConsumer(ctx, node); err != nil && h.endpoint.ctx.Err() == nil {
		h.config.Log.Warn("cannot delete a node's consumer", "node", node, "err", err)
	}
	h.ensureConsumer(node)
}

// deleteConsumer also deletes the parts that the consumer has passed, which the next would deliver out of order.
func (h *Hub) deleteConsumer(ctx context.Context, node string) error {
	stream, err := h.endpoint.js.Stream(ctx, toStream)
	if err != nil {
		return err
	}
	consumer, err := stream.Consumer(ctx, node)
	if err != nil {
		return err
	}
	if passed := consumer.CachedInfo().Delivered.Stream; passed > 0 {
		err = stream.Purge(ctx, jetstream.WithPurgeSubject(toLog(node, "*")), jetstream.WithPurgeSequence(passed+1))
	}
	return errors.Join(err, stream.DeleteConsumer(ctx, node))
}
