package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// stdin returns standard input, with reads that stop waiting when ctx ends.
func stdin(ctx context.Context) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() { // ends with the process: a read of standard input cannot be interrupted
		_, err := io.Copy(w, os.Stdin)
		w.CloseWithError(err)
	}()
	return r
}

// readText reads a file that a person has saved, with or without a BOM and CRLF.
func readText(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}

// parseFile names the file in parse's error.
func parseFile[T any](path string, parse func(string) (T, error)) (parsed T, err error) {
	text, err := readText(path)
	if err != nil {
		return parsed, err
	}
	if parsed, err = parse(string(text)); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return parsed, err
}
