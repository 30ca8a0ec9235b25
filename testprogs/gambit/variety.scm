#!/usr/bin/env gsi-script
;; Each marked line keeps this many objects for each round, by every way there is to allocate.
(declare (standard-bindings) (extended-bindings) (block))
(include "probe.scm")

(define-type node left right)
(define rounds (string->number (argument 1)))
(define kept (make-vector (* 16 rounds) #f))
(define count 0)

(define (keep! object)
  (vector-set! kept count object)
  (set! count (+ count 1)))

(define (cut make shrink! length)
  (let ((object (make 40)))
    (shrink! object length)
    object))

(define (gather . rest) rest)

(define (one-round i x)
  (keep! (list i i i)) ; 3
  (keep! (vector (cons i i) (box i) (vector i))) ; 4
  (keep! (f64vector x x)) ; 1
  (keep! (cons (fl+ x 1.) (fl* x 3.))) ; 3
  (keep! (make-node i i))
  (keep! (string-append "a" (number->string i))) ; 1
  (keep! (quotient (expt 7 (+ 60 (modulo i 40))) 11)) ; 1
  (keep! (cut (lambda (n) (make-string n #\z)) string-shrink! (modulo i 7)))
  (keep! (cut (lambda (n) (make-vector n 0)) vector-shrink! (+ 1 (modulo i 7))))
  (keep! (cut make-u8vector u8vector-shrink! (modulo i 30)))
  (keep! (call-with-output-string '() (lambda (port) (display i port)))) ; 1
  (keep! (map - (iota 4))) ; 4
  (keep! (/ (+ i i 1) 2)) ; 1
  (keep! (gather i i)) ; 2
  (keep! (vector)) ; 1
  (keep! (make-will i list))) ; 1

(do ((i 0 (+ i 1))) ((= i rounds))
  (one-round i (exact->inexact i)))
(collect "last")
