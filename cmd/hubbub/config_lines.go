package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/server"
)

// locate puts the file and line before each mistake that is the file's, in the order of the lines.
func (f *configFile) locate(err error) error {
	mistakes, ok := errors.AsType[server.Mistakes](err)
	if !ok {
		return err
	}
	slices.SortStableFunc(mistakes, func(a, b server.Mistake) int { return cmp.Compare(f.line(a), f.line(b)) })
	located := make([]error, len(mistakes))
	for i, mistake := range mistakes {
		if line := f.line(mistake); line > 0 {
			located[i] = fmt.Errorf("%s:%d: %w", f.path, line, mistake)
		} else {
			located[i] = fmt.Errorf("--%w", mistake)
		}
	}
	return errors.Join(located...)
}

// line returns 0 if the setting did not come from the file.
func (f *configFile) line(mistake server.Mistake) int {
	entry := findEntry(f.root, func(key string) bool { return settingName(key) == mistake.Setting })
	if entry == nil || slices.Contains(f.unused, mistake.Setting) {
		return 0
	}
	if named := findEntry(entry.Value, func(key string) bool { return key == mistake.Name }); named != nil {
		entry = named
	}
	// The rules live in the API, which knows no lines, but its errors quote
	// the value or name the field at fault.
	text := mistake.Err.Error()
	inside := ast.Filter(ast.StringType, entry.Value)
	if i := slices.IndexFunc(inside, func(n ast.Node) bool { return quotesFirst(text, n) }); i >= 0 {
		return lineOf(inside[i])
	}
	for _, word := range words.FindAllString(text, -1) {
		if field := findEntry(entry.Value, func(key string) bool { return key == word }); field != nil {
			return lineOf(field.Key)
		}
	}
	return lineOf(entry.Key)
}

var words = regexp.MustCompile(`\w+`)

// quotesFirst reports whether the node is the first thing that text puts in quotes.
func quotesFirst(text string, node ast.Node) bool {
	start := strings.IndexByte(text, '"')
	return start >= 0 && strings.HasPrefix(text[start:], strconv.Quote(node.GetToken().Value))
}

func findEntry(node ast.Node, wanted func(key string) bool) *ast.MappingValueNode {
	for _, entry := range entries(node) {
		if wanted(keyOf(entry)) {
			return entry
		}
	}
	return nil
}

func entries(node ast.Node) []*ast.MappingValueNode {
	switch node := node.(type) {
	case *ast.AnchorNode:
		return entries(node.Value)
	case *ast.MappingNode:
		return node.Values
	}
	return nil
}

func keyOf(entry *ast.MappingValueNode) string { return entry.Key.GetToken().Value }

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }
