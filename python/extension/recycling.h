/* Large NumPy results take their memory from the library's shared store, and return it there when
 * they are dropped. Faulting in fresh pages can take as long as the operator that fills them. */
#ifndef TENSIFT_RECYCLING_H
#define TENSIFT_RECYCLING_H

#include "bridge.h"

bool recycling_open(void);

/* As PyArray_Empty, which takes the reference to `type`. */
PyObject *recycled_array(int rank, const npy_intp *shape, PyArray_Descr *type);

/* If the exception is a MemoryError and the store holds memory, frees that memory and clears the
 * exception, so that the caller can allocate again. */
bool recovers_memory(void);

#endif
