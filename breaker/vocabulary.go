package breaker

// maxVocabulary is the number of digests that a chain keeps. When it is full
// the least recently used is forgotten, which can only make a turn look newer.
const maxVocabulary = 1024

// A vocabulary is the words that a chain has used, indexed while one text is read.
type vocabulary struct {
	uses []digest       // Oldest first, with repeats.
	last map[digest]int // The index of each digest's latest use.
}

func newVocabulary(stored []digest) *vocabulary {
	v := &vocabulary{last: make(map[digest]int, len(stored))}
	for _, d := range stored {
		v.learn(d)
	}
	return v
}

// learn records a use of d and reports whether it is the first.
func (v *vocabulary) learn(d digest) bool {
	_, known := v.last[d]
	v.last[d] = len(v.uses)
	v.uses = append(v.uses, d)
	return !known
}

func (v *vocabulary) has(d digest) bool {
	_, known := v.last[d]
	return known
}

// recent returns the digests to keep, least recently used first.
func (v *vocabulary) recent() []digest {
	kept := make([]digest, 0, len(v.last))
	for i, d := range v.uses {
		if v.last[d] == i {
			kept = append(kept, d)
		}
	}
	return kept[max(0, len(kept)-maxVocabulary):]
}
