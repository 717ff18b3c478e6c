package main

import (
	assayIO "bufio"
	assayJSON "encoding/json"
	assayFormat "fmt"
	assayOS "os"
	assayReflect "reflect"
)

var assayInput = assayIO.NewReader(assayOS.Stdin)

func assayGet(target assayReflect.Value) {
	var size int
	switch target.Kind() {
	case assayReflect.String, assayReflect.Uint8:
		assayFormat.Fscan(assayInput, &size)
		text := make([]byte, size)
		for at := range text {
			assayFormat.Fscan(assayInput, &text[at])
		}
		if target.Kind() == assayReflect.String {
			target.SetString(string(text))
		} else {
			target.SetUint(uint64(text[0])) // a byte stands for a character
		}
	case assayReflect.Slice:
		assayFormat.Fscan(assayInput, &size)
		target.Set(assayReflect.MakeSlice(target.Type(), size, size))
		for at := 0; at < size; at++ {
			assayGet(target.Index(at))
		}
	default:
		assayFormat.Fscan(assayInput, target.Addr().Interface())
	}
}

// A nil slice is an empty list, and not null.
func assayPlain(value assayReflect.Value) interface{} {
	switch value.Kind() {
	case assayReflect.Uint8:
		return string(rune(value.Uint()))
	case assayReflect.Slice:
		items := make([]interface{}, value.Len())
		for at := range items {
			items[at] = assayPlain(value.Index(at))
		}
		return items
	}
	return value.Interface()
}

func main() {
	assayFunction := assayReflect.ValueOf(ENTRY_POINT)
	var count int
	assayFormat.Fscan(assayInput, &count)
	arguments := make([]assayReflect.Value, count)
	for at := range arguments {
		arguments[at] = assayReflect.New(assayFunction.Type().In(at)).Elem()
		assayGet(arguments[at])
	}
	kind, results := "value", assayFunction.Call(arguments)
	if len(results) == 0 {
		kind, results = "for_none", arguments[:1]
	}
	items := make([]interface{}, len(results))
	for at := range items {
		items[at] = assayPlain(results[at])
	}
	reply := map[string]interface{}{kind: items}
	if len(items) == 1 {
		reply[kind] = items[0]
	}
	assayJSON.NewEncoder(assayOS.NewFile(3, "")).Encode(reply)
	assayOS.Exit(0)
}
