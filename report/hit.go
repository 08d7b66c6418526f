package report

// A Hit is a signature's match in a run that passed. File, Line and Text are as in an Evidence.
type Hit struct {
	Signature string `json:"signature"`
	File      string `json:"file"`
	Line      int    `json:"line"`
	Text      string `json:"text"`
}
