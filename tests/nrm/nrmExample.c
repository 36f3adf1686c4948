/* Runs the example of docs/reference/nrm.md, which the Makefile takes from that page. It ends after two passes. */
#include <stdio.h>

#include <rtloop/nrm/nrm.h>

#define running (++passes <= 2)

static double x(void) {
    return 1;
}

static double y(void) {
    return 2;
}

int main(void) {
    int passes = 0;
#include "nrmExample.inc"
    return 0;
}
