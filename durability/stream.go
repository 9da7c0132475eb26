package durability

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// A stream is the name of one of our two JetStream streams.
type stream string

const (
	logStream        stream = "LOG"
	checkpointStream stream = "CHECKPOINTS"

	frameSubject       = "f" // short, since it is stored with every frame
	republishedSubject = "frame"
	epochKey           = "hubbub.epoch"
)

// streamPlan is what varies between the streams of one store and another's.
type streamPlan struct {
	replicas int
	first    uint64 // the index of the first frame, if not 1
	epoch    uint64 // a cluster keeps it with the log, for new nodes to learn
}

// createStreams creates those streams that do not exist. The log comes last:
// whoever finds it can rely on both.
func (e *engine) createStreams(ctx context.Context, plan streamPlan) error {
	checkpoints := server.StreamConfig{
		Name: string(checkpointStream), Subjects: []string{manifestSubject, partsSubject + "*"},
		Storage: server.FileStorage, Replicas: plan.replicas,
		Discard: server.DiscardNew, DenyDelete: true, AllowDirect: true,
		// Start-up reads every message within this window, and only a cluster repeats any.
		Duplicates: 100 * time.Millisecond,
	}
	if e.clustered {
		checkpoints.Duplicates = clusterPatience + 10*time.Second
	}
	log := checkpoints
	log.Name, log.Subjects, log.FirstSeq = string(logStream), []string{frameSubject}, plan.first
	if e.clustered {
		log.RePublish = &server.RePublish{Source: frameSubject, Destination: republishedSubject}
		log.Metadata = map[string]string{epochKey: strconv.FormatUint(plan.epoch, 10)}
	}
	for _, config := range []server.StreamConfig{checkpoints, log} {
		err := e.call(ctx, server.JSApiStreamCreateT, stream(config.Name), config, &server.JSApiStreamCreateResponse{})
		if err != nil && !isAPIError(err, server.JSStreamNameExistErr) {
			return fmt.Errorf("create the stream %s: %w", config.Name, err)
		}
	}
	return nil
}

// info returns what a stream's leader knows of it.
func (e *engine) info(ctx context.Context, s stream) (*server.StreamInfo, error) {
	var answer server.JSApiStreamInfoResponse
	request := server.JSApiStreamInfoRequest{SubjectsFilter: partsSubject + "*"}
	err := e.retry(ctx, 0, func(ctx context.Context) error {
		answer = server.JSApiStreamInfoResponse{}
		err := e.ask(ctx, server.JSApiStreamInfoT, s, request, &answer)
		if err == nil && e.clustered && (answer.Cluster == nil || answer.Cluster.Leader == "") {
			return errNoLeader // a replica answered, and may be behind
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	answer.State.FirstSeq = max(answer.State.FirstSeq, 1)
	return answer.StreamInfo, nil
}

// message gets one message from a stream's leader, or nil if there is none.
func (e *engine) message(ctx context.Context, s stream, which server.JSApiMsgGetRequest) (*server.StoredMsg, error) {
	var answer server.JSApiMsgGetResponse
	expectedBytes := 0
	if which.LastFor != manifestSubject {
		expectedBytes = 5 * maxPayloadBytes // as JSON, a frame costs several times its size
	}
	err := e.retry(ctx, expectedBytes, func(ctx context.Context) error {
		return e.ask(ctx, server.JSApiMsgGetT, s, which, &answer)
	})
	if isAPIError(err, server.JSNoMessageFoundErr) {
		return nil, nil // absence is an answer
	}
	return answer.Message, err
}

// purge drops the messages before a sequence, only those on subject if it is set.
func (e *engine) purge(ctx context.Context, s stream, subject string, before uint64) error {
	if before <= 1 {
		return nil // to JetStream, 0 means everything
	}
	request := server.JSApiStreamPurgeRequest{Subject: subject, Sequence: before}
	err := e.call(ctx, server.JSApiStreamPurgeT, s, request, &server.JSApiStreamPurgeResponse{})
	if isAPIError(err, server.JSStreamGeneralErrorF, server.JSStreamPurgeFailedF) {
		e.fail(err) // the stream accepts no write after this
	}
	return err
}

// publish stores one message, once however often it has to be sent, and returns its sequence.
func (e *engine) publish(ctx context.Context, conn *nats.Conn, msg *nats.Msg) (sequence uint64, err error) {
	if e.clustered {
		msg.Header.Set(server.JSMsgId, rand.Text()[:16])
	}
	err = e.retry(ctx, len(msg.Data), func(ctx context.Context) error {
		reply, err := conn.RequestMsgWithContext(ctx, msg)
		if err == nil {
			sequence, err = parseAck(reply)
		}
		return err
	})
	return sequence, err
}

// call is ask, repeated while the cluster has no leader.
func (e *engine) call(ctx context.Context, subjectFormat string, s stream, request any, answer any) error {
	return e.retry(ctx, 0, func(ctx context.Context) error {
		return e.ask(ctx, subjectFormat, s, request, answer)
	})
}

// ask makes one request of JetStream's API.
func (e *engine) ask(ctx context.Context, subjectFormat string, s stream, request any, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	reply, err := e.bulk.RequestWithContext(ctx, fmt.Sprintf(subjectFormat, s), body)
	if err != nil {
		return err
	}
	var outcome server.ApiResponse
	if err := json.Unmarshal(reply.Data, &outcome); err != nil {
		return err
	}
	if outcome.Error != nil {
		return outcome.Error
	}
	return json.Unmarshal(reply.Data, answer)
}
