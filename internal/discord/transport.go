package discord

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"postern/internal/chat"
	"postern/internal/secret"
)

const (
	requestTimeout = 20 * time.Second
	uploadTimeout  = 2 * time.Minute
	maxPayload     = 32 << 20 // Of a response or a frame.
	// blockedRetries is how often a request that Cloudflare blocked is repeated before its caller hears of it.
	blockedRetries = 3
)

// A transport makes REST requests within the rate limits.
type transport struct {
	http      *http.Client
	base      string
	token     secret.Value
	userAgent string
	log       *slog.Logger
	limiter   *limiter
	skew      atomic.Int64 // How far Discord's clock is ahead of ours.

	// rejected is cancelled by the first 401. No request follows it, since
	// Discord bans an address that keeps trying.
	rejected context.Context
	reject   context.CancelCauseFunc
}

type response struct {
	status int
	header http.Header
	body   []byte
}

func newTransport(cfg Config, log *slog.Logger, ban *ban) *transport {
	rejected, reject := context.WithCancelCause(context.Background())
	return &transport{
		http: &http.Client{
			Transport: &http.Transport{
				Proxy:               http.ProxyFromEnvironment,
				ForceAttemptHTTP2:   true,
				HTTP2:               &http.HTTP2Config{SendPingTimeout: requestTimeout},
				MaxIdleConnsPerHost: 4,
				IdleConnTimeout:     time.Minute,
				TLSHandshakeTimeout: requestTimeout,
			},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		base:      strings.TrimRight(cfg.URL, "/"),
		token:     cfg.Token,
		userAgent: "DiscordBot (postern, " + cmp.Or(cfg.Version, "dev") + ")",
		log:       log,
		limiter:   newLimiter(ban),
		rejected:  rejected,
		reject:    reject,
	}
}

// do makes a request and decodes the response into out, unless that is nil.
// It repeats the request only after a 429 or a block by Cloudflare, which mean that nothing was done.
func (t *transport) do(ctx context.Context, req Request, out any) error {
	r, err := t.exchange(ctx, req)
	switch {
	case isFatal(err):
		return err
	case err != nil:
		return fmt.Errorf("%s: %w", req.operation, err)
	case r.status/100 != 2:
		return responseError(req.Route, r)
	case out == nil:
		return nil
	}
	if err := decode(r.body, out); err != nil {
		return fmt.Errorf("%s: read Discord's answer: %w", req.operation, err)
	}
	return nil
}

func (t *transport) exchange(ctx context.Context, req Request) (*response, error) {
	body, mediaType, err := encode(req)
	if err != nil {
		return nil, err
	}
	unlock, err := t.limiter.lanes.lock(ctx, req.lane)
	if err != nil {
		return nil, err
	}
	defer unlock()
	// The growing pause keeps a run of 429s that ask for no wait from being a loop.
	for pauses, blocks := newBackOff(), 0; ; {
		if err := t.limiter.wait(ctx, req.lane); err != nil {
			return nil, err
		}
		r, err := t.roundTrip(ctx, req, body, mediaType)
		if err != nil {
			// The URL, which net/http puts in its errors, may hold a token.
			if u, ok := errors.AsType[*url.Error](err); ok {
				err = u.Err
			}
			return nil, err
		}
		if r.status == http.StatusUnauthorized && !req.is(ownToken) {
			t.reject(errToken)
			return nil, errToken
		}
		atLeast := pauses.NextBackOff()
		pause := t.limiter.observe(req.lane, r, atLeast)
		switch {
		case r.status != http.StatusTooManyRequests && (!isBlock(r) || blocks == blockedRetries):
			return r, nil
		case isDraft(ctx):
			return nil, chat.ErrBusy
		case isBlock(r):
			blocks++
			if err := sleep(ctx, atLeast); err != nil {
				return nil, err
			}
		case isBan(r):
			t.log.Warn("all requests are paused", "doing", req.operation, "wait", pause.Round(time.Second), "error", errBanned)
		default:
			t.log.Info("rate limited by Discord", "doing", req.operation, "wait", pause.Round(time.Millisecond))
		}
	}
}

func (t *transport) roundTrip(ctx context.Context, req Request, body []byte, mediaType string) (*response, error) {
	timeout := requestTimeout
	if len(req.files) > 0 {
		timeout = uploadTimeout
	}
	reqCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	detach := context.AfterFunc(ctx, cancel)
	defer detach()
	if req.is(uninterruptible) {
		// Stay cancellable while connecting, which can take seconds and sends nothing.
		reqCtx = httptrace.WithClientTrace(reqCtx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { detach() }})
	}

	out, err := http.NewRequestWithContext(reqCtx, req.method, t.base+req.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	out.URL.RawQuery = req.Query.Encode()
	out.Header.Set("User-Agent", t.userAgent)
	if mediaType != "" {
		out.Header.Set("Content-Type", mediaType)
	}
	if !req.is(ownToken) {
		out.Header.Set("Authorization", "Bot "+t.token.Reveal())
	}

	if err := cmp.Or(context.Cause(t.rejected), ctx.Err()); err != nil {
		return nil, err
	}
	sent := time.Now()
	in, err := t.http.Do(out)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	defer in.Body.Close()
	t.readClock(in.Header, sent)
	data, err := io.ReadAll(io.LimitReader(in.Body, maxPayload))
	return &response{in.StatusCode, in.Header, data}, err
}

// readClock sets skew to the smallest correction that agrees with the Date
// header, which was written some time after sent and is accurate to a second.
func (t *transport) readClock(h http.Header, sent time.Time) {
	if date, err := http.ParseTime(h.Get("Date")); err == nil {
		least, most := time.Until(date), date.Sub(sent)+time.Second
		t.skew.Store(int64(min(max(0, least), most)))
	}
}

// now returns the time by Discord's clock.
func (t *transport) now() time.Time { return time.Now().Add(time.Duration(t.skew.Load())) }

func encode(req Request) (body []byte, mediaType string, err error) {
	if req.Body == nil {
		return nil, "", nil
	}
	body, err = json.Marshal(req.Body)
	if err != nil || len(req.files) == 0 {
		return body, "application/json", err
	}
	var buf bytes.Buffer // Writing to it cannot fail.
	form := multipart.NewWriter(&buf)
	_ = form.WriteField("payload_json", string(body))
	for i, f := range req.files {
		part, _ := form.CreateFormFile(fmt.Sprintf("files[%d]", i), f.Name)
		_, _ = part.Write(f.Data)
	}
	_ = form.Close()
	return buf.Bytes(), form.FormDataContentType(), nil
}

// decode is json.Unmarshal, except that a field of an unexpected type is left
// empty: Discord adds shapes without notice, and the rest is still good.
func decode(data []byte, out any) error {
	err := json.Unmarshal(data, out)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return nil
	}
	return err
}
