package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func decodeExactly(text []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// A message means to us what it means to encoding/json, and again once it is written as one line.
func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"n\u0061me":"a\ud800",` + "\r\n" + `"arguments":{"a":1,"a":[2]}}}`))
	f.Add([]byte(`{"id":"a","error":{"code":-1,"message":"\n","data":null}}`))
	f.Add([]byte(`{"id":1,"result" : {"a":{}},"id":2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Parse(data)
		if isObject := json.Valid(data) && Value(data).Kind() == '{'; err != nil {
			if isObject && !errors.Is(err, ErrRepeatedName) && len(data) < 2000 {
				t.Fatalf("a valid object is refused: %v", err)
			}
			return
		} else if !isObject {
			t.Fatal("it is accepted, and is no JSON object")
		}
		same := func(what string, a, b []byte) {
			one, errOne := decodeExactly(a)
			other, errOther := decodeExactly(b)
			if errOne != nil || errOther != nil || !reflect.DeepEqual(one, other) {
				t.Fatalf("%s is %q, and not %q", what, a, b)
			}
		}
		same("the envelope", m.Envelope.Value(), data)
		line := m.Append(nil)
		again, err := Parse(line)
		if err != nil || bytes.ContainsAny(line, "\r\n") || !bytes.Equal(again.Append(nil), line) {
			t.Fatalf("%q is not one line that reads the same: %v", line, err)
		}
		if m.Method != "" && m.Params != nil {
			same("params", again.Envelope.Get("params"), m.Envelope.Get("params"))
		}
	})
}

type event struct{ kind, data string }

var lineEnding = regexp.MustCompile("\r\n|\n|\r")

// eventsByTheStandard follows "Interpreting an event stream" in the HTML standard, less the events without data.
// It drops a byte-order mark from any line, since one reader also reads the streams that resume the first.
func eventsByTheStandard(stream string) (events []event) {
	lines := lineEnding.Split(stream, -1)
	var kind, data string
	for _, line := range lines[:len(lines)-1] {
		field, value, _ := strings.Cut(strings.TrimPrefix(line, "\ufeff"), ":")
		switch value = strings.TrimPrefix(value, " "); {
		case line == "":
			if len(data) > 1 {
				events = append(events, event{kind, data[:len(data)-1]})
			}
			kind, data = "", ""
		case field == "event":
			kind = value
		case field == "data":
			data += value + "\n"
		}
	}
	return events
}

// Events are those of the standard's algorithm, however the stream is cut into reads.
func FuzzEvents(f *testing.F) {
	f.Add("\ufeffevent: a\r\ndata: 1\r\ndata\r\ndata:  2\r\n\r\n: comment\nid: 7\ndata:\n\ndata: cut off")
	f.Add("data: 1\r\rdata: 2\rdata: 3\r\r\n")
	f.Fuzz(func(t *testing.T, stream string) {
		if !utf8.ValidString(stream) {
			t.Skip()
		}
		for _, from := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			var reader EventReader
			var got []event
			for buffered := bufio.NewReaderSize(from, 16); ; {
				kind, data, err := reader.Next(buffered)
				if err != nil {
					break
				}
				got = append(got, event{kind, string(data.Bytes)})
				data.Release()
			}
			if want := eventsByTheStandard(stream); !slices.Equal(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}
