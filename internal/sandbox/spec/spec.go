// Package spec checks the sandbox's REST traffic against Discord's own OpenAPI
// document, so that the sandbox and the gateway cannot agree on a mistake.
package spec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"postern/internal/sandbox"
)

const (
	documentURL = "file:///openapi.json"
	jsonSchema  = "/content/application~1json/schema"
)

// Checker validates exchanges. It is safe for concurrent use.
type Checker struct {
	document document

	mu       sync.Mutex
	compiler *jsonschema.Compiler // keeps what it has compiled
}

// Load reads shared/discord/openapi.json from the working directory or a
// folder above it, once in a process. If there is none, the error wraps
// [io/fs.ErrNotExist].
func Load() (*Checker, error) { return load() }

var load = sync.OnceValues(func() (*Checker, error) {
	data, err := readDocument()
	if err != nil {
		return nil, err
	}
	c := &Checker{compiler: jsonschema.NewCompiler()}
	c.compiler.AssertFormat()
	tree, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err := cmp.Or(err, json.Unmarshal(data, &c.document), c.compiler.AddResource(documentURL, tree)); err != nil {
		return nil, fmt.Errorf("read %s: %w", location, err)
	}
	return c, nil
})

// Check reports where a request's path, query or body, or its response, departs
// from the document. It passes over responses that only a fault gives: none at
// all, a 5xx, and a 429 that does not come from Discord's rate limiter.
func (c *Checker) Check(e sandbox.Exchange) error {
	r, found := c.document.find(e.Method, e.Path)
	if !found {
		return fmt.Errorf("%s %s: Discord has no such route", e.Method, e.Path)
	}
	item := "#/paths/" + url.PathEscape(strings.ReplaceAll(r.template, "/", "~1"))
	op := item + "/" + strings.ToLower(e.Method)
	err := errors.Join(
		c.checkParameters(item, r.item.Parameters, r.values, e.Query),
		c.checkParameters(op, r.Parameters, r.values, e.Query),
		r.checkQueryNames(e.Query),
		c.checkBody(op, r, e.Body),
		c.checkResponse(op, r, e),
	)
	if err != nil {
		return fmt.Errorf("%s %s: %w", e.Method, r.template, err)
	}
	return nil
}

func (c *Checker) checkParameters(at string, declared []parameter, path map[string]string, query url.Values) error {
	var errs []error
	for i, p := range declared {
		values := query[p.Name]
		if p.In == "path" {
			values = []string{path[p.Name]}
		}
		if p.Required && len(values) == 0 {
			errs = append(errs, fmt.Errorf("%s parameter %s is missing", p.In, p.Name))
		}
		for _, text := range values {
			schema := fmt.Sprintf("%s/parameters/%d/schema", at, i)
			errs = append(errs, c.validate(p.In+" parameter "+p.Name, schema, p.asJSON(text)))
		}
	}
	return errors.Join(errs...)
}

// asJSON gives a parameter's text the type that its schema expects.
func (p parameter) asJSON(text string) []byte {
	if kind := p.Schema.Type; kind == "integer" || kind == "number" || kind == "boolean" {
		return []byte(text)
	}
	quoted, _ := json.Marshal(text) // A string always encodes.
	return quoted
}

// checkQueryNames is stricter than Discord, which ignores a misspelt name.
func (r route) checkQueryNames(query url.Values) error {
	declared := slices.Concat(r.item.Parameters, r.Parameters)
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.ContainsFunc(declared, func(p parameter) bool { return p.In == "query" && p.Name == name }) {
			return fmt.Errorf("query parameter %s is unknown", name)
		}
	}
	return nil
}

func (c *Checker) checkBody(op string, r route, body []byte) error {
	switch {
	case r.RequestBody == nil && len(body) > 0:
		return errors.New("request body: the route takes none")
	case r.RequestBody == nil, len(body) == 0 && !r.RequestBody.Required:
		return nil
	default:
		return c.validate("request body", op+"/requestBody"+jsonSchema, body)
	}
}

func (c *Checker) checkResponse(op string, r route, e sandbox.Exchange) error {
	banned := e.Status == http.StatusTooManyRequests && e.ResponseHeader.Get("X-RateLimit-Scope") == ""
	if e.Status == 0 || e.Status >= http.StatusInternalServerError || banned {
		return nil
	}
	key := strconv.Itoa(e.Status)
	what := "response " + key
	if _, exact := r.Responses[key]; !exact {
		key = key[:1] + "XX"
	}
	switch declared, ok := r.Responses[key]; {
	case !ok:
		return fmt.Errorf("%s: the route never gives this status", what)
	case declared.Ref != "":
		return c.validate(what, declared.Ref+jsonSchema, e.Response)
	case len(declared.Content) > 0:
		return c.validate(what, op+"/responses/"+key+jsonSchema, e.Response)
	case len(e.Response) > 0:
		return fmt.Errorf("%s: this status has no body", what)
	default:
		return nil
	}
}

// validate checks JSON against the schema at a pointer into the document.
func (c *Checker) validate(what, pointer string, data []byte) error {
	c.mu.Lock()
	schema, err := c.compiler.Compile(documentURL + pointer)
	c.mu.Unlock()
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}
