#!/usr/bin/env gsi-script
;; Ends only if a thread that never yields is preempted, whether it allocates or not.
(include "probe.scm")

(define turn 0)
(define junk #f)

(define (take-turns parity allocates)
  (let loop ()
    (if (< turn 4)
        (begin
          (if allocates (set! junk (make-vector 10 turn)))
          (if (eq? (even? turn) parity) (set! turn (+ turn 1)))
          (loop)))))

(let* ((allocates (equal? (argument 1) "allocating"))
       (other (thread-start! (make-thread (lambda () (take-turns #f allocates))))))
  (take-turns #t allocates)
  (thread-join! other)
  (say "turns" turn))
