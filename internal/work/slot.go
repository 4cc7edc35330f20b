package work

// OnceSlot begins the name of a slot that only keeps one notice from showing twice. Such a slot
// is forgotten after POSTERN_RETENTION, where a status board's is kept for good.
const OnceSlot = "once/"
