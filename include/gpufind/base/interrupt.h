/* For commands that tidy up before they end: Ctrl-C, kill and hang-up set a flag instead. */
#ifndef GPUFIND_BASE_INTERRUPT_H
#define GPUFIND_BASE_INTERRUPT_H

/* Waits in poll() end early when one arrives. */
void interrupt_catch(void);
/* The signal that has arrived, or 0. */
int interrupt_pending(void);
/* As interrupt_pending, and forgets it. */
int interrupt_consume(void);
/* The exit status that a shell would report for the signal. */
int interrupt_status(int number);

#endif
