package terminal

import (
	"reflect"

	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/secrets"
)

// masked returns a copy of a result in which all that holds a user's own lines is Masked, however deep.
// So no command can forget to, and the original is still fit to run. Each problem's two hints become its one hint.
func masked[T any](value T) T {
	mask(reflect.ValueOf(&value).Elem())
	return value
}

// mask changes v, and copies what v refers to before it changes that.
func mask(v reflect.Value) {
	if !v.CanSet() {
		return
	}
	switch own := v.Addr().Interface().(type) {
	case *notebook.Request:
		*own = own.Masked()
	case *settings.Change:
		*own = own.Masked()
	case *session.Work:
		*own = own.Masked()
	case *profileio.Difference:
		*own = own.Masked()
	case *profileio.Remark:
		own.Text = secrets.Mask(own.Text)
	case *session.Problem:
		own.Hint, own.CommandHint = own.WholeHint(), ""
		maskParts(v)
	default:
		maskParts(v)
	}
}

func maskParts(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			mask(field)
		}
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(maskedCopy(v.Elem()).Addr())
	case kind == reflect.Interface && !v.IsNil():
		v.Set(maskedCopy(v.Elem()))
	case kind == reflect.Slice && v.Len() > 0:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			mask(v.Index(i))
		}
	}
}

func maskedCopy(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	mask(copied)
	return copied
}
