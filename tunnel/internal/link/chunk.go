package link

import (
	"io"
	"sync"
)

const (
	// A connection that waits holds a small buffer, and one that is busy a large one.
	smallChunk, largeChunk = 2 << 10, 128 << 10
	// After this many bytes with no small read among them, a stream counts as a transfer.
	transferFrom = 1 << 20
)

// A chunk is bytes in a pooled buffer, which its last user releases.
type chunk struct {
	data, buffer []byte
	pool         *sync.Pool
}

var smallChunks, largeChunks sync.Pool

func newChunk(large bool) *chunk {
	pool, size := &smallChunks, smallChunk
	if large {
		pool, size = &largeChunks, largeChunk
	}
	if c, ok := pool.Get().(*chunk); ok {
		return c
	}
	return &chunk{buffer: make([]byte, size), pool: pool}
}

func (c *chunk) release() { c.pool.Put(c) }

// A chunker reads a stream. It risks waiting with a large buffer only when more is likely to come.
type chunker struct {
	from   io.Reader
	filled bool
	streak int
}

// next returns a chunk of up to most bytes, which may be empty, even with an error.
func (r *chunker) next(most int) (*chunk, error) {
	c := newChunk(r.filled || r.streak >= transferFrom)
	room := c.buffer[:min(len(c.buffer), most)]
	n, err := r.from.Read(room)
	c.data, r.filled, r.streak = c.buffer[:n], n == len(room), min(r.streak+n, transferFrom)
	if n < smallChunk {
		r.streak = 0
	}
	return c, err
}
