#!/usr/bin/env gsi-script
;; Two APIs that are opened and closed over and over. One forgets to take its entry out of a table.
(define-type session id buffer)

(define sessions (make-table))

(define (open-session id)
  (let ((session (make-session id (make-u8vector 200))))
    (table-set! sessions id session)
    session))

(define (close-soundly session)
  (table-set! sessions (session-id session)))

(define (close-leakily session)
  (session-id-set! session #f))

(define (serve close rounds pause)
  (do ((round 0 (+ round 1))) ((= round rounds))
    (do ((i 0 (+ i 1))) ((= i 500))
      (close (open-session (+ i (* round 500)))))
    (##gc)
    (if (= round 0) (begin (display "serving\n") (force-output)))
    (thread-sleep! pause)))

(let ((words (cdr (command-line))))
  (serve (if (equal? (car words) "leaky") close-leakily close-soundly)
         (string->number (cadr words))
         (if (null? (cddr words)) 0 (string->number (caddr words)))))
