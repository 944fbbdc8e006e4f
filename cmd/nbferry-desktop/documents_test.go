package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachDocumentOfTheFindersBecomesALaunch(t *testing.T) {
	require.Empty(t, firstDocument())
	documents <- "first"
	documents <- "second"
	require.Equal(t, "first", firstDocument())
	launches := make(chan string)
	go forwardDocuments(t.Context(), launches)
	require.Equal(t, "second", <-launches)
}
