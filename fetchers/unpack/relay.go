package unpack

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

const (
	chunkBytes = 64 << 10
	// relayChunks is how far inflating may run ahead of scanning: 16 MiB.
	relayChunks = 256
)

var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// A relay carries the files of one stream from the goroutine that inflates it
// to those that scan them. It holds a token for each chunk that is under way.
type relay chan struct{}

func newRelay() relay { return make(relay, relayChunks) }

// A parcel is one file on its way through a relay.
type parcel struct {
	relay     relay
	chunks    chan []byte
	abandoned atomic.Bool

	held, rest []byte // the chunk being read, and what is left of it
}

// parcel returns a parcel for a file of the given size, or of unknown size if negative.
func (r relay) parcel(size int64) *parcel {
	room := int64(relayChunks)
	if size >= 0 {
		room = min(room, size/chunkBytes+1)
	}
	return &parcel{relay: r, chunks: make(chan []byte, room)}
}

// fill sends src to the parcel's reader, until src ends or the reader is done.
func (p *parcel) fill(src io.Reader) (err error) {
	defer close(p.chunks)
	for err == nil && !p.abandoned.Load() {
		p.relay <- struct{}{}
		chunk, n := chunks.Get().(*[chunkBytes]byte), 0
		for n < chunkBytes && err == nil {
			var got int
			got, err = src.Read(chunk[n:])
			n += got
		}
		p.chunks <- chunk[:n]
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (p *parcel) Read(b []byte) (int, error) {
	for len(p.rest) == 0 {
		if !p.next() {
			return 0, io.EOF
		}
	}
	n := copy(b, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}

// next gives back the chunk that is held and waits for another.
func (p *parcel) next() (ok bool) {
	if p.held != nil {
		chunks.Put((*[chunkBytes]byte)(p.held[:chunkBytes]))
		<-p.relay
	}
	p.held, ok = <-p.chunks
	p.rest = p.held
	return ok
}

// discard gives back what the reader did not want, and returns once fill has ended.
func (p *parcel) discard() {
	p.abandoned.Store(true)
	for p.next() {
		p.rest = nil
	}
}

// readAhead hands over a lone compressed file, inflating it on another core.
func (u *Unpacker) readAhead(name string, r io.Reader) {
	p := newRelay().parcel(-1)
	defer p.discard()
	go func() { _ = p.fill(r) }() // r's meter keeps the error
	u.sink.Add(name, p)
}
