#!/usr/bin/env gsi-script
;; At every instruction, 100 `held` records are on the stack, and a loop's argument has 50 `passed`.
(declare (block) (standard-bindings) (extended-bindings) (not inline))
(include "probe.scm")

(define-type held n)
(define-type passed n)

(define (repeat n make)
  (if (= n 0) '() (cons (make n) (repeat (- n 1) make))))

(define (many-arguments a b c d e . rest)
  (cons (cdr e) (car a)))

(define (turn items table x)
  (let* ((pair (cons items x))
         (next (lambda (y) (vector pair (fl* x y)))))
    (table-set! table 1 x)
    (if (fl< x 2.)
        (call/cc (lambda (k) (k (vector-ref (next (flsin x)) 0))))
        (many-arguments (list x) 2 3 (make-vector 3 x) (cons x items) 6 7))))

(define (spin items table rounds)
  (if (= rounds 0)
      items
      (spin (car (turn items table (if (odd? rounds) 1.5 2.5))) table (- rounds 1))))

(define (run rounds)
  (let ((mine (repeat 100 make-held)))
    (say "spinning")
    (let ((items (spin (repeat 50 make-passed) (make-table test: eq?) rounds)))
      (say (length mine) (length items)))))

(run (string->number (argument 1)))
