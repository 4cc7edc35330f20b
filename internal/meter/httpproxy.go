package meter

import (
	"cmp"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"postern/internal/proc"
)

// httpProxyOf returns the proxy by which a child with an environment would reach its provider.
func httpProxyOf(environ []string) *httpproxy.Config {
	get := func(name string) string {
		return cmp.Or(proc.Getenv(environ, name), proc.Getenv(environ, strings.ToLower(name)))
	}
	return &httpproxy.Config{
		HTTPProxy: cmp.Or(get("HTTP_PROXY"), get("ALL_PROXY")), HTTPSProxy: cmp.Or(get("HTTPS_PROXY"), get("ALL_PROXY")), NoProxy: get("NO_PROXY"),
	}
}

// loopbackExemption returns the variables that keep a child from seeking the meter through its proxy, if it has one.
func loopbackExemption(environ []string) []string {
	proxy := httpProxyOf(environ)
	if proxy.HTTPProxy == "" && proxy.HTTPSProxy == "" || proxy.NoProxy == "*" {
		return nil
	}
	hosts := strings.TrimPrefix(proxy.NoProxy+","+loopbackHost, ",")
	return []string{"NO_PROXY=" + hosts, "no_proxy=" + hosts}
}
