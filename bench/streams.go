package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

// publicURL is one for the server to make URLs from. Only their paths and queries are used.
const publicURL = "url: https://hooks.example.com\n"

// An order is an expectation under an own id. Its URLs are without their hosts and first slashes.
type order struct{ webhook, status string }

// placeOrders expects jobs under own ids, each with a context and a label.
func placeOrders(admin string, count int) ([]order, error) {
	const connections = 64
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}
	defer client.CloseIdleConnections()
	orders := make([]order, count)
	var placing errgroup.Group
	placing.SetLimit(connections)
	for n := range orders {
		placing.Go(func() (err error) {
			orders[n], err = placeOrder(client, admin, n)
			return err
		})
	}
	return orders, placing.Wait()
}

func placeOrder(client *http.Client, admin string, n int) (order, error) {
	const body = `{"own_id":true,"within":"7d","labels":{"order":"%d"},"context":{"email":"customer-%[1]d@example.com"}}`
	target := fmt.Sprintf("http://%s/api/v1/expectations/sume/order-%d", admin, n)
	request, err := http.NewRequest(http.MethodPut, target, strings.NewReader(fmt.Sprintf(body, n)))
	if err != nil {
		return order{}, err
	}
	request.Header.Set("Authorization", "Bearer "+adminToken)
	reply, err := client.Do(request)
	if err != nil {
		return order{}, err
	}
	defer reply.Body.Close()
	var answer struct {
		WebhookURL string `json:"webhook_url"`
		StatusURL  string `json:"status_url"`
	}
	if err := json.NewDecoder(reply.Body).Decode(&answer); err != nil || reply.StatusCode != http.StatusCreated {
		return order{}, errors.Join(err, fmt.Errorf("an order got %s", reply.Status))
	}
	webhook, err := url.Parse(answer.WebhookURL)
	status, err2 := url.Parse(answer.StatusURL)
	if err := errors.Join(err, err2); err != nil {
		return order{}, err
	}
	return order{webhook: webhook.RequestURI()[1:], status: status.Path[1:]}, nil
}

// streams measures the time from a step's end to the message on its order's stream, at 200 a second.
// A stream stays open after that, so their number stays the same.
func (b *bench) streams(s setup) (sample, error) {
	var stepEnds sync.Map // When the sink got each job, by its id.
	noteEnd := func(body []byte) { stepEnds.Store(textOf(string(body), "job_id"), time.Now()) }
	return withSink(noteEnd, func(to *sink) (sample, error) {
		s.config = publicURL + flowOf(forwardTo(to, stepConcurrency))
		return b.withHookonce(s, func(p *process, _ string) (sample, error) {
			orders, err := placeOrders(p.admin, *waiterCount)
			if err != nil {
				return sample{}, err
			}
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			answers := make(chan waitAnswer, len(orders))
			webhooks := make(chan string, len(orders))
			for _, o := range orders {
				messages, err := openStream(ctx, p.addr, o.status)
				if err != nil {
					return sample{}, err
				}
				go func() { answers <- awaitDone(messages, &stepEnds) }()
				webhooks <- o.webhook
			}

			l := pacedLoad()
			l.jobsEach = len(orders) / l.connections
			l.newPath = func() string { return <-webhooks }
			result, err := l.send(p.addr)
			if err != nil {
				return result, err
			}
			return withDelays(result, answers)
		})
	})
}

// openStream returns once the stream's first message has come. It stays open until ctx ends.
func openStream(ctx context.Context, addr, path string) (*bufio.Scanner, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	const request = "GET /%s HTTP/1.1\r\nHost: %s\r\nAccept: text/event-stream\r\n\r\n"
	if _, err := fmt.Fprintf(conn, request, path, addr); err != nil {
		return nil, err
	}
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // The connection is closed.
	if err != nil {
		return nil, err
	}
	messages := bufio.NewScanner(reply.Body)
	if !messages.Scan() || textOf(messages.Text(), "status") != "waiting" {
		return nil, fmt.Errorf("a stream got %s: %s", reply.Status, messages.Text())
	}
	return messages, nil
}

func awaitDone(messages *bufio.Scanner, stepEnds *sync.Map) waitAnswer {
	for messages.Scan() {
		if textOf(messages.Text(), "status") == "done" {
			endedAt, _ := stepEnds.Load(textOf(messages.Text(), "key"))
			return waitAnswer{delay: time.Since(endedAt.(time.Time))}
		}
	}
	return waitAnswer{err: errors.Join(errors.New("a stream has ended early"), messages.Err())}
}

// textOf returns a field of the JSON in a body or a message.
func textOf(text, field string) string {
	return gjson.Get(strings.TrimPrefix(text, "data: "), field).Str
}

// ordersBesideNone measures deliveries that each come to the webhook URL of an own id, just after plain ones.
func (b *bench) ordersBesideNone(s setup) (sample, error) {
	l := load{connections: 64, duration: *duration}
	none, err := b.accept(l)(s)
	if err != nil {
		return none, err
	}
	s.config = publicURL
	result, err := b.withHookonce(s, func(p *process, _ string) (sample, error) {
		orders, err := placeOrders(p.admin, int(none.rate*duration.Seconds()))
		if err != nil {
			return sample{}, err
		}
		var sent atomic.Int64
		l.jobsEach = len(orders) / l.connections
		l.newPath = func() string { return orders[sent.Add(1)-1].webhook }
		return l.send(p.addr)
	})
	result.note = shareOf(result, none)
	return result, err
}
