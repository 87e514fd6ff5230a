package load

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"sync"
)

// Relay forwards bodies with no parsing, authentication, validation or log.
// What it costs per call is the least that any gateway on net/http can cost.
type Relay func(body []byte) (reply []byte, err error)

func (forward Relay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body bytes.Buffer
	body.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
	if _, err := body.ReadFrom(r.Body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if !bytes.Contains(body.Bytes(), []byte(`"id"`)) {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	reply, err := forward(body.Bytes())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	writeJSON(w, reply)
}

func writeJSON(w http.ResponseWriter, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body) // It fails only when the client has left.
}

// RelayToURL relays to an Upstream over HTTP.
func RelayToURL(url string) Relay {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}
	return func(body []byte) ([]byte, error) {
		response, err := client.Post(url, "application/json", bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		reply := make([]byte, max(response.ContentLength, 0))
		_, err = io.ReadFull(response.Body, reply)
		return reply, err
	}
}

// RelayToChild starts a child and relays to it over stdio. The child must answer in order, as an Upstream
// does. It lives until this process ends and so closes its input.
func RelayToChild(child *exec.Cmd) (Relay, error) {
	stdin, inErr := child.StdinPipe()
	stdout, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr, child.Start()); err != nil {
		return nil, err
	}
	waiting := make(chan chan []byte, 4096)
	go func() {
		lines := bufio.NewReaderSize(stdout, 1<<20)
		for waiter := range waiting {
			line, _ := lines.ReadBytes('\n') // A dead child gives empty replies, which fail the run.
			waiter <- line
		}
	}()
	var writing sync.Mutex
	return func(body []byte) ([]byte, error) {
		waiter := make(chan []byte, 1)
		writing.Lock()
		waiting <- waiter
		_, err := stdin.Write(append(body, '\n'))
		writing.Unlock()
		return <-waiter, err
	}, nil
}
