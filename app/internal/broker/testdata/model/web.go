package model

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/apps"
)

// answerRequests is an HTTP server. A status of 0 leaves the client waiting until it hangs up.
func answerRequests(answer func(*http.Request) (status int, body string)) func(net.Conn) {
	return func(conn net.Conn) {
		for in := bufio.NewReader(conn); ; {
			request, err := http.ReadRequest(in)
			if err != nil {
				return
			}
			status, body := answer(request)
			if status == 0 {
				_, _ = io.Copy(io.Discard, in)
				return
			}
			response := http.Response{StatusCode: status, ProtoMajor: 1, ProtoMinor: 1, ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body))}
			if response.Write(conn) != nil || request.Close {
				return
			}
		}
	}
}

// A Program answers every request with the same text.
type Program struct {
	cluster  *Cluster
	stop     func()
	requests int
}

// Serve starts a Program on a node.
func (c *Cluster) Serve(node string, bind notebook.Bind, port int, text string) *Program {
	defer c.lock()()
	p := &Program{cluster: c}
	p.stop = c.listen(address{node, port}, bind, answerRequests(func(*http.Request) (int, string) {
		defer c.lock()()
		p.requests++
		return http.StatusOK, text
	}))
	return p
}

// ServeAsStranger starts a Program of another user's.
func (c *Cluster) ServeAsStranger(node string, port int) *Program {
	p := c.Serve(node, notebook.BindAll, port, "a stranger's")
	defer c.lock()()
	c.servers[address{node, port}].foreign = true
	return p
}

// Requests counts those that it has had.
func (p *Program) Requests() int {
	defer p.cluster.lock()()
	return p.requests
}

// Stop frees its port.
func (p *Program) Stop() {
	defer p.cluster.lock()()
	p.stop()
}

// serveJupyter needs the lock. To any request but a save, it answers with the job's id.
func (j *Job) serveJupyter(token string) {
	c := j.cluster
	j.report.Server = &apps.Server{Hosts: []string{j.status.Node}, Port: 8000 + len(c.servers), Base: "/", HostKeys: j.report.HostKeys}
	for c.servers[j.address()] != nil {
		j.report.Server.Port++
	}
	unguarded, bind := c.rules.Unguarded, j.Bind
	if j.agent != nil {
		bind = notebook.BindLoopback
	}
	j.stopJupyter = c.listen(j.address(), bind, answerRequests(func(r *http.Request) (int, string) {
		unlock := c.lock()
		silent, saveTakes := !j.frozenAt.IsZero() || j.suspended(), c.rules.SaveTakes
		unlock()
		switch {
		case silent:
			return 0, ""
		case !unguarded && r.Header.Get("Authorization") != "token "+token && r.URL.Query().Get("token") != token:
			return http.StatusForbidden, ""
		case r.URL.Path == "/nbferry/save":
			j.saveTabs(saveTakes, r.URL.Query().Get("stop"))
		}
		return http.StatusOK, j.ID()
	}))
}

func (j *Job) address() address { return address{j.status.Node, j.report.Server.Port} }

// saveTabs has the job stop itself afterwards if it is given a cause.
func (j *Job) saveTabs(takes time.Duration, stopCause string) {
	select {
	case <-time.After(takes):
	case <-j.life.Done():
		return
	}
	defer j.cluster.lock()()
	if j.saves = append(j.saves, time.Now()); stopCause != "" {
		j.forbid(stopCause)
	}
}

// ByHand starts a Jupyter in a job of the user's own, and returns the address that it prints.
func (c *Cluster) ByHand() (j *Job, url string) {
	j, token := c.Sbatch("by-hand"), strings.ToLower(rand.Text())
	defer c.lock()()
	j.grant()
	j.Bind = notebook.BindAll
	j.serveJupyter(token)
	return j, fmt.Sprintf("http://%s:%d/lab?token=%s", j.status.Node, j.report.Server.Port, token)
}
