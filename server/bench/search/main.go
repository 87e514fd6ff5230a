// Command search measures how well and how fast tools are ranked, and fails past a limit.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"
)

const (
	minRecall = 0.66
	toolCount = 25_000
	maxSearch = 5 * time.Millisecond
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "search:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	data := flag.String("data", "", "the folder with ToolE's tools.json and queries.csv")
	documents := flag.String("documents", "", "the node_modules folder that .ci/documents prints; without it only ToolE is measured")
	servers := flag.String("servers", "server/e2e/node_modules", "the node_modules folder with the reference MCP servers")
	flag.Parse()
	if *data == "" || flag.NArg() > 0 {
		return errors.New("give -data, the folder with ToolE's tools.json and queries.csv")
	}
	toolE, sentences, err := readToolE(*data)
	if err != nil {
		return err
	}

	var missed error
	fmt.Println("| Queries | Tools | Count | Recall@1 | Recall@5 | Recall@10 | MRR@10 |\n|---|--:|--:|--:|--:|--:|--:|")
	if r := reportHalves("ToolE", toolE, sentences); r.at5 < minRecall {
		missed = fmt.Errorf("the held-out Recall@5 on ToolE is under %v", minRecall)
	}
	if *documents == "" {
		return missed
	}
	sources, err := everydayCatalog(ctx, *documents, *servers)
	if err != nil {
		return err
	}
	everyday, err := readQuestions(everydayText, sources)
	if err != nil {
		return err
	}
	reportHalves("Everyday", sources, everyday)
	others, err := readAPIs(ctx, *documents, untunedAPIs)
	if err != nil {
		return err
	}
	untuned, err := readQuestions(untunedText, others)
	if err != nil {
		return err
	}
	reportRecall("Untuned APIs", others, untuned)

	all, err := manyTools(ctx, slices.Concat(sources...), *documents, toolCount)
	if err != nil {
		return err
	}
	fmt.Printf("\n%d tools:\n\n| Indexes | Building | Memory | Queries | Median | 99th percentile |\n|--:|--:|--:|---|--:|--:|\n", len(all))
	for _, parts := range []int{1, 200} {
		if reportSpeed(all, parts, workloads(everyday, sentences)) >= maxSearch {
			missed = errors.Join(missed, fmt.Errorf("searching %d indexes takes %v or more", parts, maxSearch))
		}
	}
	return missed
}
