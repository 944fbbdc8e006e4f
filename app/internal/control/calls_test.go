package control

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/notebook/console"
)

// A service that gives every call's arguments back shows that a new call needs no code here.
func TestEveryCallArrivesWithItsArguments(t *testing.T) {
	arrived := make(chan []reflect.Value, 1)
	service := new(session.Service)
	for field, call := range reflect.ValueOf(service).Elem().Fields() {
		call.Set(reflect.MakeFunc(field.Type, func(in []reflect.Value) (out []reflect.Value) {
			arrived <- in
			for result := range field.Type.Outs() {
				out = append(out, sample(result))
			}
			return out
		}))
	}
	dir := t.TempDir()
	server, err := Serve(dir, service, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer server.Close()
	for field, call := range reflect.ValueOf(NewClient(dir).Service()).Elem().Fields() {
		if field.Name == "Watch" {
			continue
		}
		require.Equal(t, reflect.TypeFor[context.Context](), field.Type.In(0), field.Name)
		in := []reflect.Value{reflect.ValueOf(t.Context())}
		for _, parameter := range slices.Collect(field.Type.Ins())[1:] {
			in = append(in, sample(parameter))
		}
		out := call.Call(in)
		for i, result := range slices.Collect(field.Type.Outs()) {
			require.Equal(t, sample(result).Interface(), out[i].Interface(), field.Name)
		}
		for i, got := range (<-arrived)[1:] {
			if _, isConsole := got.Interface().(console.Console); !isConsole {
				require.Equal(t, in[i+1].Interface(), got.Interface(), field.Name)
			}
		}
	}
}

// sample sets a string, a number or a flag, and those among a struct's fields.
func sample(of reflect.Type) reflect.Value {
	value := reflect.New(of).Elem()
	switch {
	case of == reflect.TypeFor[console.Console]():
		value.Set(reflect.ValueOf(remoteConsole{}))
	case of.Kind() == reflect.String:
		value.SetString("text")
	case of.Kind() == reflect.Bool:
		value.SetBool(true)
	case of.Kind() == reflect.Int || of == reflect.TypeFor[int64]():
		value.SetInt(7)
	case of.Kind() == reflect.Struct:
		for field, part := range value.Fields() {
			if field.IsExported() && field.Type.Kind() != reflect.Struct {
				part.Set(sample(field.Type))
			}
		}
	}
	return value
}

func TestUpdatesCarryOnlyChangesAndRebuildEachSnapshot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	before := []session.Session{}
	for range 200 {
		now := []session.Session{}
		for _, id := range []session.ID{"a", "b", "c", "d"} {
			if state := random.IntN(3); state > 0 {
				now = append(now, session.Session{ID: id, Busy: state == 1})
			}
		}
		require.Equal(t, now, changes(before, session.Snapshot{Sessions: now}).applyTo(before).Sessions)
		require.Equal(t, update{}, changes(now, session.Snapshot{Sessions: now}))
		before = now
	}
}
