package main

import (
	_ "embed"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/search"
)

//go:embed everyday.txt
var everydayText string

//go:embed untuned.txt
var untunedText string

// A question is a query with the tools that answer it, any one of which will do.
type question struct {
	query, source string
	answers       []string
}

func (q question) isAnsweredBy(d search.Document) bool {
	return d.Source == q.source && slices.Contains(q.answers, d.Name)
}

// readToolE reads tools.json, which maps names to descriptions, and queries.csv, a query and a tool a row.
func readToolE(dir string) (catalog, []question, error) {
	text, err := os.ReadFile(filepath.Join(dir, "tools.json"))
	if err != nil {
		return nil, nil, err
	}
	var descriptions map[string]string
	if err := json.Unmarshal(text, &descriptions); err != nil {
		return nil, nil, fmt.Errorf("tools.json: %w", err)
	}
	var documents []search.Document
	for _, name := range slices.Sorted(maps.Keys(descriptions)) {
		documents = append(documents, search.Document{Name: name, Description: descriptions[name]})
	}

	file, err := os.Open(filepath.Join(dir, "queries.csv"))
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.FieldsPerRecord = 2
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, nil, fmt.Errorf("queries.csv: %w", err)
	}
	if len(rows) < 3 {
		return nil, nil, fmt.Errorf("%s needs a header and at least two queries", file.Name())
	}
	var questions []question
	for _, row := range rows[1:] {
		questions = append(questions, question{query: row[0], answers: row[1:]})
	}
	return catalog{documents}, questions, nil
}

// readQuestions reads the format of everyday.txt, and refuses a question that the catalog cannot answer.
func readQuestions(text string, c catalog) ([]question, error) {
	all := slices.Concat(c...)
	var questions []question
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		parts := strings.Split(line, " | ")
		if len(parts) != 3 {
			return nil, fmt.Errorf("not a question: %q", line)
		}
		q := question{source: parts[0], query: parts[1]}
		for name := range strings.FieldsSeq(parts[2]) {
			q.answers = append(q.answers, tools.ToolName(name))
		}
		if !slices.ContainsFunc(all, q.isAnsweredBy) {
			return nil, fmt.Errorf("%s has none of %v", q.source, q.answers)
		}
		questions = append(questions, q)
	}
	return questions, nil
}

// halves deals questions out in turn. Weights may be tuned on the first half only.
func halves(questions []question) (tuning, heldOut []question) {
	for i, q := range questions {
		if i%2 == 0 {
			tuning = append(tuning, q)
		} else {
			heldOut = append(heldOut, q)
		}
	}
	return tuning, heldOut
}

// recall holds the shares of questions answered within the first 1, 5 and 10 hits, and the mean reciprocal rank.
type recall struct{ at1, at5, at10, reciprocal float64 }

func measureRecall(c catalog, indexes []*search.Index, questions []question) recall {
	var r recall
	share := 1 / float64(len(questions))
	for _, q := range questions {
		place := slices.IndexFunc(search.Find(indexes, q.query, 10), func(hit search.Hit) bool {
			return q.isAnsweredBy(c[hit.Index][hit.Document])
		})
		if place < 0 {
			continue
		}
		r.at10 += share
		r.reciprocal += share / float64(place+1)
		if place < 5 {
			r.at5 += share
		}
		if place == 0 {
			r.at1 += share
		}
	}
	return r
}

func reportRecall(name string, c catalog, questions []question) recall {
	r := measureRecall(c, c.indexes(), questions)
	fmt.Printf("| %s | %d | %d | %.3f | %.3f | %.3f | %.3f |\n",
		name, len(slices.Concat(c...)), len(questions), r.at1, r.at5, r.at10, r.reciprocal)
	return r
}

// reportHalves returns the held-out half's figures.
func reportHalves(name string, c catalog, questions []question) recall {
	tuning, heldOut := halves(questions)
	reportRecall(name+", tuning half", c, tuning)
	r := reportRecall(name+", held-out half", c, heldOut)
	reportRecall(name+", all", c, questions)
	return r
}
