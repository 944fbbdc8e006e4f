package agent

import (
	"encoding/binary"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"nbferry/notebook/tree"
)

// A message is a list of fields, each any bytes. It goes as their count, their lengths, and then the fields themselves.
// Numbers are in decimal, and a list of texts has NUL after each.
type message struct {
	lengths []byte
	// pieces are what has been gathered before each large field, and that field, which is not copied.
	pieces   [][]byte
	gathered []byte
	// bulky is set where the answer will hold files, and block where it is a piece of a large one.
	bulky, block bool
}

func newMessage(verb string) *message { return new(message).text(verb) }

func (m *message) text(text string) *message {
	m.lengths, m.gathered = binary.BigEndian.AppendUint32(m.lengths, uint32(len(text))), append(m.gathered, text...)
	return m
}

func (m *message) data(data []byte) *message {
	if m.lengths = binary.BigEndian.AppendUint32(m.lengths, uint32(len(data))); len(data) < maxFrameData {
		m.gathered = append(m.gathered, data...)
	} else {
		m.pieces, m.gathered = append(m.pieces, m.gathered, data), nil
	}
	return m
}

func (m *message) number(n int64) *message { return m.text(strconv.FormatInt(n, 10)) }

func (m *message) flag(set bool) *message {
	if set {
		return m.text("1")
	}
	return m.text("")
}

func (m *message) texts(list []string) *message {
	return m.text(strings.Join(slices.Concat(list, []string{""}), "\x00"))
}

func (m *message) entry(e *tree.Entry) *message {
	var sum []byte
	if e.Sum != (tree.Sum{}) {
		sum = e.Sum[:]
	}
	return m.text(strings.Trim(string(rune(e.Kind)), "\x00")).number(e.Size).number(e.ModifiedAt).number(int64(e.Mode)).text(e.Target).data(sum)
}

// send writes the message as the data of frames.
func (m *message) send(l *link) error {
	head := append(binary.BigEndian.AppendUint32(nil, uint32(len(m.lengths)/4)), m.lengths...)
	for _, piece := range slices.Concat([][]byte{head}, m.pieces, [][]byte{m.gathered}) {
		for frame := range slices.Chunk(piece, maxFrameData) {
			if err := l.send(frameData, frame); err != nil {
				return err
			}
		}
	}
	return nil
}

// An answer is a message that is being read. Once it has been found wanting, it gives zero values, and end says so.
type answer struct {
	lengths, rest []byte
	malformed     bool
}

func (a *answer) field() (field []byte) {
	if len(a.lengths) == 0 {
		a.malformed = true
		return nil
	}
	length := binary.BigEndian.Uint32(a.lengths)
	field, a.lengths, a.rest = a.rest[:length:length], a.lengths[4:], a.rest[length:]
	return field
}

func (a *answer) text() string    { return string(a.field()) }
func (a *answer) kind() tree.Kind { return kindOf(a.field()) }

func kindOf(letter []byte) tree.Kind {
	if len(letter) == 1 && slices.Contains([]tree.Kind{tree.File, tree.Folder, tree.Link, tree.Special, tree.Unreadable, tree.Excluded}, tree.Kind(letter[0])) {
		return tree.Kind(letter[0])
	}
	return tree.Absent
}

func (a *answer) number() int64 {
	n, err := strconv.ParseInt(a.text(), 10, 64)
	a.malformed = a.malformed || err != nil
	return n
}

func (a *answer) stamp() tree.Stamp {
	return tree.Stamp{Size: a.number(), ModifiedAt: a.number(), Mode: fs.FileMode(a.number()).Perm()}
}

func (a *answer) failure() *tree.Failure {
	if cause, detail := a.text(), a.text(); cause != "" {
		return &tree.Failure{Cause: tree.Cause(cause), Detail: detail}
	}
	return nil
}

func (a *answer) end() error {
	if a.malformed || len(a.lengths) > 0 {
		return ErrCutOff
	}
	return nil
}

// maxAnswer has room for the listing of a million files.
const maxAnswer = 512 << 20

// receiveAnswer reads one from the data of a link's frames.
func receiveAnswer(from *stream) (*answer, error) {
	read := func(count uint64) ([]byte, error) {
		if count > maxAnswer {
			return nil, ErrCutOff
		}
		data := make([]byte, count)
		_, err := io.ReadFull(from, data)
		return data, cutOff(err)
	}
	count, err := read(4)
	if err != nil {
		return nil, err
	}
	a := new(answer)
	if a.lengths, err = read(4 * uint64(binary.BigEndian.Uint32(count))); err != nil {
		return nil, err
	}
	var total uint64
	for length := range slices.Chunk(a.lengths, 4) {
		total += uint64(binary.BigEndian.Uint32(length))
	}
	a.rest, err = read(total)
	return a, err
}
